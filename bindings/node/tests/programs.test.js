// compile(), and the examples in the manual.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { OPTIMISATIONS } = require('../dist/engine/addon');
const { lockstep, plain, ROOT } = require('./support');

const { compile } = lockstep;
const example = (name, options) =>
  compile(fs.readFileSync(path.join(ROOT, 'examples', name), 'utf8'), { name, ...options });

test('scatters, and results whose size depends on the data', () => {
  const program = example('scatter.lk');
  assert.deepEqual(program.run('histogram_scatter', { codes: [2, 0, 2], bins: 3 }), {
    count: Int32Array.of(1, 0, 2),
  });
  assert.equal(program.run('histogram_scatter', { codes: Int32Array.of(1) }).count.length, 64);
  assert.deepEqual(program.run('compact_scatter', { v: [0.25, 2, 0, 1] }), {
    kept: Float32Array.of(2, 1),
  });
  assert.deepEqual(program.run('compact_scatter', { v: [] }), { kept: new Float32Array(0) });
});

test('a loop that ends on convergence, in f64, off the event loop', async () => {
  const program = example('poisson.lk', { defines: { real: 'f64' } });
  const { u, sweeps } = await program.runAsync('poisson', {
    q: { data: [3, 3], shape: [1, 2] },
    tolerance: 0,
  });
  assert.deepEqual(u, [Float64Array.of(1, 1)]);
  assert.equal(sweeps, 32);
  // One more step measures the change.
  assert.deepEqual([program.report.backend, program.report.steps], ['cpu', 33]);
  await program.destroy();
  assert.throws(() => program.run('poisson'), /destroyed/);
});

test('i64, bool and emitted results', () => {
  const program = compile(`plan count(start: i64, flag: bool) -> (next, seen, flipped) {
    let next = start + 1;
    let flipped = !flag;
    for i in 0..3 { emit i to seen; }
  }`);
  const { next, seen, flipped } = program.run('count', { start: 2n ** 60n, flag: true });
  assert.deepEqual([next, plain(seen), flipped], [2n ** 60n + 1n, [0, 1, 2], false]);
});

test("disable takes each of the command's switches", () => {
  const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
  const header = read('include/lockstep.h');
  const switches = [...read('cli/options.c').matchAll(/OFF\("no-([\w-]+)", (\w+)/g)];
  assert.equal(switches.length, OPTIMISATIONS.length);
  const source = `kernel next(a: f32[n]) -> f32 over (i: n) { return a[i] + 1; }
    plan count(a: f32[n]) -> a { for t in 0..8 { a = next(a); } }`;
  const run = (disable) => {
    const program = compile(source, { disable });
    const { a } = program.run('count', { a: new Float32Array(4096) });
    assert.deepEqual(a, new Float32Array(4096).fill(8));
    return program.report.schedule;
  };
  for (const [, name, constant] of switches) {
    assert.match(header, new RegExp(`${constant} = 1 << ${OPTIMISATIONS.indexOf(name)}\\b`));
    assert.equal(run([name]).includes('time tiling is switched off'), name === 'time-tiling');
  }
  assert.match(run(['fusion', 'time-tiling']), /time tiling and fusion are switched off/);
  assert.throws(() => run(['inlining']), /disable takes time-tiling, .* not "inlining"/);
  assert.throws(() => run('inline'), /disable must be an array/);
});

test('errors name their cause and place', () => {
  assert.throws(
    () => compile('kernel k() -> f32 over (x: 1) {\n  return y;\n}', { name: 'k.lk' }),
    { message: /^k\.lk:2:10: error/, line: 2, column: 10 },
  );
  const program = example('scatter.lk');
  const run = (values) => () => program.run('histogram_scatter', values);
  assert.throws(run({ codes: [64] }), /scatter\.lk:\d+:\d+: error/);
  assert.throws(run({}), /needs the argument "codes"/);
  assert.throws(run({ codes: [1], bin: 2 }), /no parameter "bin"; it has codes, bins/);
  assert.throws(run({ codes: [1], bins: 2.5 }), /bins/);
  assert.throws(run({ codes: { data: [1], shape: [2] } }), /has 1 elements, not 2/);
  assert.throws(() => program.run('absent'), /no plan or kernel "absent"/);
  assert.throws(() => compile('', { backend: 'tpu' }), /backend must be one of/);
});

test('a value that its type cannot hold is refused, and is never wrapped or cut', () => {
  const cases = {
    u8: [255, [256, -1, 1.5, NaN]],
    i32: [-(2 ** 31), [2 ** 31, 0.5, Infinity, 2n ** 40n]],
    u32: [2 ** 32 - 1, [-1, 2 ** 32]],
    i64: [2n ** 63n - 1n, [2n ** 63n, 2 ** 63, 1.5]],
    f32: [-Infinity, [1e39, 2n ** 200n]],
    bool: [1, [2, -1, 0.5]],
  };
  for (const [type, [good, others]] of Object.entries(cases)) {
    const program = compile(`kernel pick(a: ${type}[h, w], v: ${type}) -> ${type} over (i: 2) {
      return i == 0 ? a[1, 0] : v;
    }`);
    const run = (a, v) => plain(program.run('pick', { a, v }).result);
    assert.deepEqual(run([[0], [good]], good), [good, good]);
    for (const bad of [...others, '1', null]) {
      const message = new RegExp(
        `argument "a" has .* at \\[1\\]\\[0\\], which ${type} cannot hold`,
      );
      assert.throws(() => run([[0], [bad]], good), message, `${bad} in ${type}`);
      assert.throws(() => run({ data: [0, bad], shape: [2, 1] }, good), /cannot hold/);
      assert.throws(() => run([[0], [good]], bad), /"v"|\bv\b/, `${bad} as ${type}`);
    }
  }
  const bytes = compile('kernel same(a: u8[n]) -> u8 over (i: n) { return a[i]; }');
  assert.throws(() => bytes.run('same', { a: Int16Array.of(1, 256) }), /256 at \[1\]/);
  assert.deepEqual(bytes.run('same', { a: Float64Array.of(1, 255) }).result, Uint8Array.of(1, 255));
});

test('the package can be imported, and exports itself by name', () => {
  execFileSync(process.execPath, [path.join(__dirname, 'installed.mjs')]);
});

test('each example in the manual prints what its comments say', () => {
  const manual = fs.readFileSync(path.join(ROOT, 'docs', 'node.md'), 'utf8');
  const examples = [...manual.matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);
  assert.ok(examples.length > 0);
  for (const code of examples) {
    const type = code.includes('require(') ? 'commonjs' : 'module';
    const printed = execFileSync(process.execPath, [`--input-type=${type}`, '-e', code], {
      cwd: ROOT,
      encoding: 'utf8',
    });
    const promised = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map((match) => match[1]);
    assert.deepEqual(printed.trimEnd().split('\n'), promised);
  }
});
