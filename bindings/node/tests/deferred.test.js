// Calls of `pipeline: true` kernels, which wait until a result is read.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setImmediate } = require('node:timers/promises');
const { ifAdapter, lockstep, plain, runProcess } = require('./support');

const { GPU, nativeMemory } = lockstep;

function smooth(u, amount) {
  const x = this.thread.x;
  return (u[x - 1] + u[x + 1]) / 2 + amount;
}

function mix(a, b) {
  return a[this.thread.x] * 0.75 - b[this.thread.x] / 4 + Math.random();
}

function ramp(n) {
  return Float32Array.from({ length: n }, (_, i) => i % 7);
}

/** Notes the report of each execution that the engine makes. */
function watchRuns(t) {
  const { Executable } = require('../dist/engine/executable');
  const { run } = Executable.prototype;
  const reports = [];
  t.mock.method(Executable.prototype, 'run', function (job) {
    const outcomes = run.call(this, job);
    reports.push({ ...this.report, program: this.program });
    return outcomes;
  });
  return reports;
}

test('a loop of calls runs as one plan, which tiles, and drops no step', (t) => {
  const reports = watchRuns(t);
  const n = 2 ** 22;
  const step = new GPU().createKernel(smooth, { output: [n], pipeline: true });
  let u = step([0], 1);
  for (let i = 0; i < 20; i++) {
    step(u, 5).delete();
    u = step(u, 1);
  }
  assert.equal(reports.length, 0);
  assert.equal(u.toArray()[99], 21);
  assert.deepEqual(
    reports.map(({ steps }) => steps),
    [41],
  );
  assert.match(reports[0].schedule, /time-tiled|fused/);
});

test('calls that nothing reads run when the event loop turns', async (t) => {
  const reports = watchRuns(t);
  const step = new GPU().createKernel(smooth, { output: [8], pipeline: true });
  for (let i = 0; i < 9; i++) step([1], i).delete();
  await setImmediate();
  assert.equal(reports[0].steps, 9);
});

test('arguments and settings are taken at the call', () => {
  const gpu = new GPU();
  const settings = { output: [2], pipeline: true, dynamicOutput: true, constants: { by: [2] } };
  const scale = gpu.createKernel(function (a) {
    return a[this.thread.x] * this.constants.by[0];
  }, settings);
  const values = Float32Array.of(1, 2, 3);
  const first = scale(values);
  values[0] = 10;
  const second = scale.setConstants({ by: [3] }).setOutput([3])(values);
  const third = scale(first);
  first.clear();
  values.fill(0);
  assert.deepEqual(plain([first, second, third].map((texture) => texture.toArray())), [
    [0, 0],
    [30, 6, 9],
    [6, 12, 12],
  ]);
});

/** Calls, reads, clones and deletes at random. Without `pipeline` it is its own oracle. */
async function wander(seed, mode, pipeline) {
  let state = seed;
  const pick = (count) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % count;
  const gpu = new GPU({ mode });
  const settings = { output: [40], pipeline, randomSeed: 3 };
  const [step, blend] = [smooth, mix].map((kernel) => gpu.createKernel(kernel, settings));
  const split = gpu.createKernelMap(
    { half: 'function half(v) { return v / 2; }' },
    'function (a) { return half(a[this.thread.x]) + 1; }',
    settings,
  );
  const copy = gpu.createKernel('function (a) { return a[this.thread.x]; }', { output: [40] });
  const viaPipeline = gpu.createPipeline((a) => copy(a));
  const held = [await step(ramp(40), 0.5)];
  const any = () =>
    held[pick(4) ? held.length - 1 - pick(Math.min(held.length, 3)) : pick(held.length)];
  const seen = [];
  const rarely = [
    async () => seen.push(plain(await copy(any()))),
    async () => seen.push(plain(await viaPipeline(any()))),
    async (a = any()) => seen.push(plain(pipeline ? await a.toArray() : a)),
    (a = any()) => held.push(pipeline ? a.clone() : a),
    () => setImmediate(),
    () => blend.destroy(),
  ];
  const often = [
    async () => held.push(await step(any(), pick(9) / 2)),
    async () => held.push(await blend(any(), any())),
    async () => held.push(...Object.values(await split(any()))),
    () => held.length > 1 && held.splice(pick(held.length), 1)[0].delete?.(),
  ];
  for (let i = 0; i < 400; i++) await (pick(12) ? often[pick(4)] : rarely[pick(6)])();
  for (const a of held) seen.push(plain(pipeline ? await a.toArray() : a));
  await gpu.destroy();
  return seen;
}

for (const mode of ['gpu', 'async']) {
  test(`any use of textures gives the bits of calls made one by one, in ${mode} mode`, async () => {
    for (const seed of [1, 2]) {
      assert.deepEqual(await wander(seed, mode, true), await wander(seed, mode, false));
    }
  });
}

test('a loop of calls is right on a GPU', ifAdapter(), async () => {
  const step = new GPU({ mode: 'webgpu' }).createKernel(smooth, { output: [64], pipeline: true });
  const history = [await step([0], 1)];
  for (let i = 0; i < 9; i++) history.push(await step(history[i], 1));
  assert.deepEqual([(await history[9].toArray())[5], (await history[3].toArray())[5]], [10, 4]);
});

test('a program that comes back for old results is not run twice for ever', (t) => {
  const reports = watchRuns(t);
  const step = new GPU().createKernel(smooth, { output: [64], pipeline: true });
  const stepsOfFrame = (frame) => {
    const history = [step([0], frame + 0.5)];
    for (let i = 0; i < 99; i++) history.push(step(history[i], 1));
    history.forEach((texture, i) => assert.equal(texture[0], frame + 0.5 + i));
    return reports.splice(0);
  };
  assert.ok(stepsOfFrame(0).length <= 8);
  const later = [1, 2, 3, 4, 5, 6].map(stepsOfFrame).slice(-2);
  assert.deepEqual(
    later.map((runs) => runs.map(({ steps }) => steps)),
    [[100], [100]],
  );
  assert.equal(later[0][0].program, later[1][0].program, 'a new number needs no new plan');
});

test('a loop whose state is its last three results goes on from batch to batch', (t) => {
  const reports = watchRuns(t);
  const add = new GPU().createKernel('function (a, b, c) { return (a[0] + b[0] + c[0]) % 1000; }', {
    output: [1],
    pipeline: true,
  });
  let [actual, expected] = [
    [[1], [1], [1]],
    [1, 1, 1],
  ];
  for (let i = 0; i < 13000; i++) {
    actual = [actual[1], actual[2], add(...actual)];
    expected = [expected[1], expected[2], (expected[0] + expected[1] + expected[2]) % 1000];
  }
  assert.equal(actual[2][0], expected[2]);
  const steps = reports.reduce((sum, report) => sum + report.steps, 0);
  assert.ok(steps <= 13000 + 4096, `${steps} steps ran`);
});

test('an error comes at its call, or else names it', () => {
  const gpu = new GPU();
  const settings = { output: [1], pipeline: true };
  const count = gpu.createKernel(function (bounds) {
    let rounds = 0;
    for (let i = 0; i < bounds[0]; i += 2 ** 20) rounds++;
    return rounds;
  }, settings);
  assert.throws(() => count([1e12]), /counter reached 2\^30/);

  const vast = gpu.createKernel('function vast(a) { return a[0]; }', {
    ...settings,
    dynamicOutput: true,
  });
  const step = gpu.createKernel(smooth, settings);
  const before = vast(step([1], 1));
  const failed = vast.setOutput([2 ** 16, 2 ** 16, 2 ** 10])(before);
  const [follower, bystander] = [step(failed, 1), step(before, 1)];
  for (const texture of [failed, follower]) {
    assert.throws(() => texture.toArray(), /call 2 of the kernel "vast" failed: .*memory/);
  }
  assert.deepEqual([before[0], bystander[0]], [2, 3]);
});

test('delete frees a batch and its inputs at once', async () => {
  const gpu = new GPU();
  const step = gpu.createKernel(smooth, { output: [2 ** 20], pipeline: true });
  const textures = [step(ramp(2 ** 20), 1)];
  for (let i = 0; i < 9; i++) textures.push(step(textures[i], 1));
  await gpu.destroy();
  textures.shift().delete();
  const held = nativeMemory();
  for (const texture of textures) texture.delete();
  assert.ok(nativeMemory() <= held - 2 ** 23);
});

test('memory stays bounded in a loop that neither reads nor deletes', () => {
  const printed = runProcess(({ GPU }) => {
    const gpu = new GPU();
    const settings = { output: [2 ** 16], pipeline: true };
    const add = gpu.createKernel('function (a, b) { return a[this.thread.x] + b[0]; }', settings);
    const ones = new Float32Array(2 ** 16).fill(1);
    let total = add([0], [0]);
    for (let i = 0; i < 30000; i++) total = add(total, i % 10 ? [1] : add(ones, [0]));
    console.log(total[7], process.resourceUsage().maxRSS < 2 ** 19);
  });
  assert.equal(printed, '30000 true');
});

test('a loop of asynchronous calls lets the event loop turn', async () => {
  const gpu = new GPU({ mode: 'async' });
  for (const pipeline of [true, false]) {
    const step = gpu.createKernel(smooth, { output: [4], pipeline });
    let u = await step(await step([0], 1), 1);
    let hasTurned = false;
    setTimeout(() => (hasTurned = true), 1);
    while (!hasTurned) u = await step(u, 0);
    assert.equal(u[0], 2);
  }
});
