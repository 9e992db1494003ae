// What a program asks of its host: checkpoints, imports and printing.
'use strict';

const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { setTimeout } = require('node:timers/promises');
const { lockstep, ROOT } = require('./support');

const { compile, load } = lockstep;

function temporaryFolder(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'lockstep-'));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

const COUNT = `
  kernel next(u: i32[n]) -> i32 over (i: n) { return u[i] + i; }
  plan count(rounds: i32) -> u {
    var u = zeros(i32, 3);
    for t in 0..rounds { u = next(u); print "round", t; }
  }`;

test('a run that was stopped resumes from its checkpoint, and then removes it', async (t) => {
  const checkpoint = path.join(temporaryFolder(t), 'run.ck');
  let stopsAt = 'round 7';
  const onPrint = (line) => {
    if (line === stopsAt) throw new Error('stopped');
  };
  const program = compile(COUNT, { checkpoint, checkpointEvery: 1e-9, onPrint });
  assert.throws(() => program.run('count', { rounds: 9 }), /stopped/);
  assert.throws(() => program.run('count', { rounds: 8 }), { status: 'checkpoint error' });
  stopsAt = 'round 0';
  assert.deepEqual(await program.runAsync('count', { rounds: 9 }), { u: Int32Array.of(0, 9, 18) });
  assert.deepEqual([program.report.resumed, fs.existsSync(checkpoint)], [true, false]);
  assert.throws(() => compile(COUNT, { checkpoint: 1 }), /must be a path/);
  assert.throws(() => compile(COUNT, { checkpoint, checkpointEvery: 0 }), /above 0/);
});

for (const [call, listens, ending] of [
  ['run', false, [null, 'SIGTERM']],
  ['runAsync', true, [7, null]],
]) {
  test(`SIGTERM saves ${call}, and then takes its course`, async (t) => {
    const checkpoint = path.join(temporaryFolder(t), 'run.ck');
    const script = `
      const options = { checkpoint: ${JSON.stringify(checkpoint)}, onPrint() {} };
      const program = require(${JSON.stringify(ROOT)}).compile(${JSON.stringify(COUNT)}, options);
      if (${listens}) process.on('SIGTERM', () => {});
      program.${call}('count', { rounds: 2e9 }).catch(({ status }) => status === 'cancelled' && process.exit(7));`;
    const child = spawn(process.execPath, ['-e', script], { stdio: 'inherit' });
    t.after(() => child.kill('SIGKILL'));
    while (!fs.existsSync(`${checkpoint}.lock`) && child.exitCode === null) await setTimeout(10);
    child.kill('SIGTERM');
    assert.deepEqual(await once(child, 'exit'), ending);
    assert.ok(fs.existsSync(checkpoint));
  });
}

test('printed lines come in order, before the run ends', async () => {
  const lines = [];
  let react = () => {};
  const program = compile(COUNT, { onPrint: (line) => react(lines.push(line)) });
  program.run('count', { rounds: 2 });
  await program.runAsync('count', { rounds: 3 });
  assert.deepEqual(lines, ['round 0', 'round 1', 'round 0', 'round 1', 'round 2']);
  react = () => assert.fail('refused');
  await assert.rejects(program.runAsync('count', { rounds: 2e9 }), /refused/);
  react = () => program.run('count', { rounds: 1 });
  assert.throws(() => program.run('count', { rounds: 1 }), /its own onPrint/);
  react = () => program.destroy();
  assert.deepEqual(program.run('count', { rounds: 2 }), { u: Int32Array.of(0, 2, 4) });
});

test('imports come from files or from a function, and only if asked for', (t) => {
  const folder = temporaryFolder(t);
  const [main, half] = [
    'import "parts/half.lk"; plan main(v: f32) -> v { v = half(v); }',
    'fn half(v: f32) -> f32 { return v / 2; }',
  ];
  const name = path.join(folder, 'main.lk');
  fs.writeFileSync(name, main);
  fs.mkdirSync(path.join(folder, 'parts'));
  fs.writeFileSync(path.join(folder, 'parts', 'half.lk'), half);
  const imports = (wanted) => ({ 'parts/half.lk': half })[wanted];
  for (const program of [load(name), compile(main, { imports })]) {
    assert.deepEqual(program.run('main', { v: 3 }), { v: 1.5 });
  }
  for (const options of [{ name }, { imports: () => undefined }]) {
    assert.throws(() => compile(main, options), { status: 'compile error', line: 1 });
  }
  assert.throws(
    () => compile(main, { imports: () => assert.fail('no such part') }),
    /no such part/,
  );
});
