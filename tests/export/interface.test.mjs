// What load() gives. EXPORTED_MODULE names the export of assorted.lk.
import assert from 'node:assert/strict';
import { env } from 'node:process';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

const { default: load } = await import(pathToFileURL(env.EXPORTED_MODULE));

const VALUES = { a: [0.25, 0.5], limit: 0.3, new: true, default: 7 };
const RESULTS = {
  total: 0.75,
  bins: Int32Array.of(0, 0, 1, 0, 1, 0, 0, 0),
  large: Int32Array.of(1),
  counts: BigInt64Array.of(7n, 8n, 9n),
};

test('plans have their ports', async () => {
  const { plans, report } = await load();
  assert.equal(report, null);
  assert.deepEqual(plans.at(-1), {
    name: 'endless',
    parameters: [{ name: 'n', type: 'i32', rank: 0, default: 64 }],
    results: [{ name: 'a', type: 'i32', rank: 1 }],
  });
});

test('calls run in order, on arguments as they were at the call', async () => {
  const program = await load();
  const a = Float64Array.of(0.25, 0.5);
  const first = program.runAsync('collect', { ...VALUES, a });
  a[0] = 0.125;
  const second = program.runAsync('collect', { ...VALUES, a });
  const destroyed = program.destroy();
  assert.deepEqual(await first, RESULTS);
  assert.equal((await second).total, 0.625);
  await destroyed;
  await assert.rejects(program.runAsync('collect', VALUES), /has been destroyed/);
});

test('bad calls are refused, and the program goes on', async () => {
  const program = await load();
  const refuse = (values, error) => assert.rejects(program.runAsync('collect', values), error);
  await assert.rejects(program.runAsync('colect'), /no plan or kernel "colect"/);
  await refuse({}, /needs the argument "a"/);
  await refuse({ ...VALUES, b: 1 }, /has no parameter "b"/);
  await refuse({ ...VALUES, default: 256 }, /cannot hold 256/);
  await refuse({ ...VALUES, a: [[1]] }, { status: 'bad argument' });
  await refuse({ ...VALUES, a: [1] }, { status: 'run error', message: /assorted.lk:\d+:\d+/ });
  await assert.rejects(program.runAsync('spin', { n: 2e9 }), { status: 'out of memory' });
  assert.deepEqual(await program.runAsync('collect', VALUES), RESULTS);
  await assert.rejects(load({ threads: -1 }), TypeError);
});

test('a signal or a timeout stops a run, and the program goes on', async () => {
  const program = await load({ timeout: 1.5 });
  const signal = globalThis.AbortSignal.timeout(20);
  await assert.rejects(program.runAsync('endless', {}, { signal }), { name: 'TimeoutError' });
  await assert.rejects(program.runAsync('endless'), { status: 'timed out' });
  assert.deepEqual(await program.runAsync('collect', VALUES), RESULTS);
});

test('threads can be limited', async () => {
  const program = await load({ threads: 1 });
  await program.runAsync('collect', { ...VALUES, a: new Float64Array(1e6) });
  assert.equal(program.report.threads, 1);
});
