// The webgpu mode. Outside CI it is skipped where there is no adapter.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { differential, ifAdapter, lockstep } = require('./support');

const MODES = { mode: 'webasm', ourMode: 'webgpu' };

test('kernels and textures', ifAdapter(), () =>
  differential(async (gpu) => {
    const step = gpu.createKernel(
      function (a, shift) {
        let sum = Math.random();
        for (let k = 0; k < 3; k++) sum += a[(this.thread.x + k + shift) % 4] % 5;
        return sum;
      },
      { output: [4], pipeline: true, randomSeed: 3 },
    );
    const result = await step(await step(Uint8Array.of(1, 2, 3, 4), 1), 2);
    return result.toArray ? result.toArray() : result;
  }, MODES),
);

test('a pipeline is one encoder, and says so', ifAdapter(), async () => {
  const gpu = new lockstep.GPU({ mode: 'webgpu' });
  const add = gpu.createKernel(
    function (a, amount) {
      return a[this.thread.x] + amount;
    },
    { output: [2] },
  );
  const sum = gpu.createPipeline((a) =>
    [1, 2, 3, 4].reduce((total, amount) => add(total, amount), a),
  );
  assert.deepEqual(await sum([0, 1]), Float32Array.of(10, 11));
  assert.deepEqual(
    [sum.backend, sum.executorKind, add.kernel.constructor.mode],
    ['webgpu', 'fused-encoder', 'webgpu'],
  );
  assert.equal(await lockstep.GPU.isWebGPUAvailable(), true);
});

test('getPixels waits for a call that was not awaited', ifAdapter(), async () => {
  const paint = new lockstep.GPU({ mode: 'webgpu' }).createKernel(
    function () {
      this.color(this.thread.y, 0, 1);
    },
    { output: [1, 2], graphical: true },
  );
  paint();
  assert.deepEqual(await paint.getPixels(), Uint8ClampedArray.of(255, 0, 255, 255, 0, 0, 255, 255));
});
