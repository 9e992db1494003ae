// Runs in a project that has just installed the package: a stencil, by import and by require.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { GPU } from 'lockstep';

assert.equal(createRequire(import.meta.url)('lockstep').GPU, GPU);

const gpu = new GPU();
const smooth = gpu.createKernel(
  function (u) {
    return (u[this.thread.x - 1] + 2 * u[this.thread.x] + u[this.thread.x + 1]) / 4;
  },
  { output: [5] },
);
const twice = gpu.createPipeline((u) => smooth(smooth(u)));
assert.deepEqual([...(await twice([0, 0, 16, 0, 0]))], [1, 4, 6, 4, 1]);
assert.equal(twice.backend, 'native');
