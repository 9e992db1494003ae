// Large results of Array(2) to Array(4), whose cells are made as they are read.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { inspect } = require('node:util');
const { gpujs, lockstep } = require('./support');

function position() {
  return [this.thread.x, this.thread.y, this.thread.z];
}

for (const output of [[5000], [100, 50], [2, 2500], [20, 20, 20]]) {
  test(`cells over ${output.join(' by ')} behave as gpu.js's arrays`, () => {
    const gpu = new lockstep.GPU();
    const ours = gpu.createKernel(position, { output });
    const expected = new gpujs.GPU({ mode: 'cpu' }).createKernel(position, { output })();
    assert.deepEqual(ours(), expected);
    assert.deepEqual(gpu.createKernel(position, { output, pipeline: true })().toArray(), expected);
    for (const use of [
      (list) => [Array.isArray(list), list.length, list[7], list.at(-1), list[list.length]],
      (list) => [list[3] === list[3], Object.keys(list).length],
      (list) => [...list],
      (list) => list.slice(2, 5).concat(list),
      (list) => list.flat(),
      (list) => inspect(list, { depth: 0 }).length > 0 && JSON.stringify(list),
    ]) {
      assert.deepEqual(use(ours()), use(expected), String(use));
    }
    assert.doesNotMatch(inspect(ours()), /Getter|empty/);
  });
}

test('a kernel sees what the program has done to a result', () => {
  const gpu = new lockstep.GPU();
  const [list, grid] = [[5000], [100, 50]].map((output) => gpu.createKernel(position, { output }));
  const ofList = gpu.createKernel('function (a) { return a[1][0]; }', { output: [1] });
  const ofGrid = gpu.createKernel('function (a) { return a[1][2][1]; }', { output: [1] });
  const after = (kernel, result, change) => (change(result), kernel(result)[0]);
  const listChanges = [
    () => {},
    (a) => (a[1][0] = 7),
    (a) => (a[1] = [8, 0, 0]),
    (a) => a.reverse(),
  ];
  assert.deepEqual(
    listChanges.map((change) => after(ofList, list(), change)),
    [1, 7, 8, 4998],
  );
  const gridChanges = [
    () => {},
    (a) => (a[1][2] = [0, 7, 0]),
    (a) => (a[1] = a[9]),
    (a) => a.shift(),
  ];
  assert.deepEqual(
    gridChanges.map((change) => after(ofGrid, grid(), change)),
    [1, 7, 9, 2],
  );
  assert.deepEqual([...structuredClone(grid())[3][4]], [4, 3, 0]);
});
