// createPipeline.
/* global adjust */
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { differential, lockstep, plain } = require('./support');

const { GPU } = lockstep;

function adder(gpu, settings) {
  return gpu.createKernel(
    function (a, amount) {
      return a[this.thread.x] + amount;
    },
    { output: [2], ...settings },
  );
}

for (const mode of ['cpu', 'webasm']) {
  test(`a stencil in a loop, as in ${mode} mode`, () =>
    differential(
      async (gpu) => {
        const sweep = gpu.createKernel(
          function (u, q) {
            const x = this.thread.x,
              y = this.thread.y;
            if (x === 0 || y === 0 || x === 36 || y === 20) return u[y][x];
            return 0.25 * (u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x] + q[y][x]);
          },
          { output: [37, 21] },
        );
        const solve = gpu.createPipeline(
          function (u, q) {
            for (let s = 0; s < this.constants.sweeps; s++) u = sweep(u, q);
            return u;
          },
          { constants: { sweeps: 25 } },
        );
        const field = (seed) =>
          Array.from({ length: 21 }, (_, y) =>
            Float32Array.from({ length: 37 }, (_, x) => (x * seed + y) % 5),
          );
        return [
          await solve(field(1), field(2)),
          await solve(field(3), field(4)),
          await solve.setConstants({ sweeps: 2 })(field(1), field(2)),
        ];
      },
      { mode },
    ));
}

test('arrays and objects of results, scalars, captured arrays and shrinking sizes', () =>
  differential(async (gpu) => {
    const add = adder(gpu, { output: [4] });
    const fold = (size) =>
      gpu.createKernel(
        function (a, w) {
          return a[2 * this.thread.x] * w[0] + a[2 * this.thread.x + 1];
        },
        { output: [size] },
      );
    const pair = gpu.createKernel(
      function (a) {
        return [a[0], this.thread.x];
      },
      { output: [2] },
    );
    const [half, quarter, weights] = [fold(2), fold(1), Float32Array.of(1)];
    const named = gpu.createPipeline((a, amount) => {
      const shifted = add(add(a, amount), 0.5);
      const folded = half(shifted, weights);
      weights[0] = 3;
      return { shifted, total: quarter(folded, weights), pairs: pair(folded) };
    });
    const listed = gpu.createPipeline((a) => {
      const b = add(a, 1);
      return [b, a, b];
    });
    const values = Float32Array.of(1, 2, 3, 4);
    return [
      await named(values, 2),
      await named(values, 2 ** 31),
      await named(values, 0.25),
      await listed(values),
    ];
  }));

test('thousands of steps that differ in a scalar, unused ones too, all run', async () => {
  const gpu = new GPU();
  const add = adder(gpu);
  let recordings = 0;
  const sum = gpu.createPipeline((a) => {
    recordings++;
    for (let i = 0; i < 3000; i++) a = add(a, i / 2);
    add(a, 1);
    return a;
  });
  assert.deepEqual(plain(await sum([0, 1])), [2249250, 2249251]);
  assert.deepEqual(plain(await sum(Uint8Array.of(2, 3, 4))), [2249252, 2249253]);
  assert.deepEqual([recordings, sum.report.steps], [1, 3001]);
});

test('kernel maps and textures work inside', async () => {
  const gpu = new GPU();
  function square(v) {
    return v * v;
  }
  const map = gpu.createKernelMap(
    { square },
    function (a, b) {
      return square(a[this.thread.x]) + b[0];
    },
    { output: [2] },
  );
  const add = adder(gpu, { pipeline: true });
  const captured = add([9, 9], 1);
  const both = gpu.createPipeline((a) => map(map(a, captured).square, a));
  assert.deepEqual(await both(add([1, 2], 1)), {
    result: Float32Array.of(18, 83),
    square: Float32Array.of(16, 81),
  });
});

test('a pipeline with no steps returns its argument', async () => {
  assert.deepEqual(await new GPU().createPipeline((a) => a)([1, 2]), Float32Array.of(1, 2));
});

test('kernels draw new random numbers at each step and call', async () => {
  const gpu = new GPU();
  const draw = gpu.createKernel(
    function () {
      return Math.random();
    },
    { output: [1], randomSeed: 1 },
  );
  const twice = gpu.createPipeline(() => [draw(), draw()]);
  const draws = plain([await twice(), await twice()]).flat(2);
  assert.equal(new Set(draws).size, 4);
});

test('it reports what ran', async () => {
  const gpu = new GPU();
  const add = adder(gpu, { output: [2 ** 20] });
  const [free, pinned] = [true, false].map((threads) =>
    gpu.createPipeline((a) => add(add(a, 1), 1), { threads }),
  );
  assert.equal(free.backend, null);
  await Promise.all([free([1]), pinned([1])]);
  assert.deepEqual([free.backend, free.fallbackReason], ['native', null]);
  assert.equal(free.executorKind, free.report.threads > 1 ? 'fused-threaded' : 'fused-sync');
  assert.deepEqual([pinned.executorKind, pinned.report.threads], ['fused-sync', 1]);
});

test('each violation is named, as gpu.js names it', () =>
  differential(async (gpu, library) => {
    const add = adder(gpu);
    const foreign = adder(new library.GPU({ mode: 'cpu' }));
    const paint = gpu.createKernel(
      function () {
        this.color(0, 0, 0);
      },
      { output: [1, 1], graphical: true },
    );
    let stale;
    await gpu.createPipeline((a) => (stale = add(a, 1)))([1, 2]);
    const violations = [
      [(a) => add(a, a[0]), /cannot be read during orchestration/],
      [(a) => add(a, 1).toArray(), /cannot be read during orchestration/],
      [(a) => ({ ...a }), /cannot be read during orchestration/],
      [(a) => add(a, a + 1), /cannot be used in arithmetic or conditions/],
      [(a) => (a > 0 ? a : a), /cannot be used in arithmetic or conditions/],
      [(a) => add(a, Math.random()), /Math\.random\(\) is not allowed/],
      [(a) => foreign(a, 1), /same GPU instance/],
      [() => paint(), /graphical kernels are not supported/],
      [() => add(stale, 1), /different trace/],
      [async (a) => a, /must be synchronous/],
      [() => 5, /must return a handle/],
      [() => {}, /must return a handle/],
    ];
    for (const [orchestrate, message] of violations)
      await assert.rejects(gpu.createPipeline(orchestrate)([1, 2]), message);
    return [add([1, 2], 1), Math.floor(Math.random())];
  }));

test('destroy rejects the call under way, and all after it', async () => {
  const gpu = new GPU();
  const spin = gpu.createKernel(
    function (a) {
      let v = a[0];
      while (v > 0) v = a[v];
      return v;
    },
    { output: [1] },
  );
  const endless = gpu.createPipeline((a) => spin(a));
  const calls = [endless([1, 1]), endless([0])].map((call) =>
    assert.rejects(call, /has been destroyed/),
  );
  await new Promise(setImmediate);
  await gpu.destroy();
  await Promise.all(calls);
  await assert.rejects(endless([0]), /has been destroyed/);
});

test("a pipeline follows later changes to its kernels' settings", async () => {
  const gpu = new lockstep.GPU();
  const scale = gpu.createKernel(
    function (a) {
      return adjust(a[this.thread.x] * this.constants.factor + this.constants.offsets[0]);
    },
    { output: [2], dynamicOutput: true, constants: { factor: 2, offsets: [0] } },
  );
  scale.addFunction('function adjust(v) { return v; }');
  const twice = gpu.createPipeline((a) => scale(scale(a)));
  const result = async () => Array.from(await twice([1, 2, 3]));
  assert.deepEqual(await result(), [4, 8]);
  const earlier = result();
  scale.setConstants({ factor: 3, offsets: [1] });
  assert.deepEqual(
    [await earlier, await result()],
    [
      [4, 8],
      [13, 22],
    ],
  );
  scale.constants = { factor: 1, offsets: [1] };
  assert.deepEqual(await result(), [3, 4]);
  scale.setOutput([3]);
  assert.deepEqual(await result(), [3, 4, 5]);
  scale.addFunction('function adjust(v) { return 2 * v; }');
  assert.deepEqual(await result(), [10, 14, 18]);
});
