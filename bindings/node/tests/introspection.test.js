// What programs can ask of kernels and pipelines, exported kernels, and gpu.js's `utils`.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { differential, gpujs, lockstep, plain, runProcess } = require('./support');

/** Expects exactly the same from both libraries. */
async function expectEqual(program) {
  const results = [];
  for (const library of [lockstep, gpujs]) {
    const gpu = new library.GPU({ mode: 'cpu' });
    results.push(await program(gpu, library));
    await gpu.destroy();
  }
  assert.deepEqual(results[0], results[1]);
}

for (const strictIntegers of [false, true]) {
  test(`the first call shows the types, with strictIntegers: ${strictIntegers}`, () =>
    expectEqual((gpu, { input }) => {
      const kernel = gpu.createKernel(
        function (list, flat, whole, fraction, flag) {
          return [list[0] + flat[0][1] + whole, flag ? fraction : this.constants.n];
        },
        { output: [1], strictIntegers, constants: { n: 2, half: 0.5, on: true, table: [1] } },
      );
      const types = () => [kernel.argumentTypes, kernel.constantTypes, kernel.returnType];
      const before = types();
      kernel([1], input([1, 2], [2, 1]), 3, 0.5, true);
      return [before, types()];
    }));
}

test('an inferred type does not bind later calls', () => {
  const kernel = new lockstep.GPU().createKernel((value) => value + 1, { output: [1] });
  assert.deepEqual([kernel(true)[0], kernel.setDebug(false)(2.5)[0]], [2, 3.5]);
  assert.equal(kernel.toJSON().settings.argumentTypes, null);
  assert.deepEqual(plain(kernel.setArgumentTypes(['Integer'])(2.5)), [3]);
});

test('old settings, and the precision and texture type that settings imply', () => {
  const make = (settings) => new lockstep.GPU().createKernel(() => 1, { output: [1], ...settings });
  const typeOf = (settings) => make({ pipeline: true, ...settings })().type;
  assert.equal(typeOf({ floatOutput: true }), 'ArrayTexture(1)');
  assert.equal(typeOf({ floatOutput: false }), 'NumberTexture');
  assert.equal(typeOf({ floatTextures: true }), 'MemoryOptimizedNumberTexture');
  assert.equal(make({ graphical: true }).precision, 'unsigned');
  assert.equal(make().setGraphical(true).precision, 'unsigned');
  assert.deepEqual([make().getCanvas(), make().getWebGl()], [null, null]);
  assert.equal(lockstep.HeadlessGLKernel.isSupported, false);
});

test('setSubKernels makes a kernel map', () => {
  const kernel = new lockstep.GPU()
    .createKernel('function () { return twice(3) + 1; }', { output: [1] })
    .setSubKernels([{ name: 'twice', property: 'kept', source: '(v) => 2 * v' }]);
  assert.deepEqual(kernel(), { result: Float32Array.of(7), kept: Float32Array.of(6) });
});

test("a pipeline's plan lists its steps and buffers", () =>
  expectEqual(async (gpu) => {
    const source = 'function (a, b) { return a[this.thread.x] + b[this.thread.x]; }';
    const [wide, narrow] = [4, 2].map((width) => gpu.createKernel(source, { output: [width] }));
    const pipeline = gpu.createPipeline((u) => {
      const kept = wide(u, u);
      for (let i = 0; i < 5; i++) u = wide(u, kept);
      narrow(u, u);
      return { last: narrow(u, kept), u };
    });
    const before = pipeline.plan;
    await pipeline([1, 2, 3, 4]);
    const { steps, buffers, results, kernels } = pipeline.plan;
    return { before, steps, buffers, results, kernelCount: kernels.length };
  }));

test('toString exports a kernel, whose array constants can be replaced', () =>
  differential((gpu) => {
    gpu.addFunction('function scale(v) { return v * this.constants.factor; }');
    const kernel = gpu.createKernel(
      'function (a) { return scale(a[this.thread.x]) + this.constants.table[this.thread.x] + ' +
        'this.constants.pair[1]; }',
      {
        output: [2],
        constants: { factor: 3, table: [10, 20], pair: Float32Array.of(0.25, 0.5) },
        constantTypes: { factor: 'Float', table: 'Array', pair: 'Array(2)' },
      },
    );
    kernel([1, 2]);
    const make = new Function(`return ${kernel.toString([1, 2])}`)();
    return make({ constants: { factor: 100, table: [30, 40], pair: [7, 8] } })([5, 6]);
  }));

test('an exported kernel loads the package where it has not been loaded', () => {
  const output = runProcess(({ GPU }) => {
    const constants = { low: -Infinity };
    const kernel = new GPU().createKernel('function () { return this.constants.low; }');
    const text = kernel.setOutput([1]).setConstants(constants).toString();
    const context = { require: (name) => ({ lockstep: { GPU } })[name] };
    console.log(require('node:vm').runInNewContext(`(${text})()()[0]`, context));
  });
  assert.equal(output, '-Infinity');
});

test('utils', () =>
  expectEqual((_, { utils, input }) => {
    const flat = Float32Array.from({ length: 96 }, (_, i) => i);
    const erectors = Object.keys(gpujs.utils).filter((name) => name.startsWith('erect'));
    const sizes = [[5], [6, 7], [3, 1], [2, 3, 5]];
    const source = 'function named(a, b) { if (a) { return b; } }';
    const target = new Float32Array(4);
    utils.flatten2dArrayTo([flat.subarray(1, 3), [8, 9]], target);
    return [
      erectors.map((name) => utils[name](flat, 4, 3, 2)),
      Array.from({ length: 300 }, (_, i) => utils.closestSquareDimensions(i + 1)),
      sizes.map((size) => [
        utils.getKernelTextureSize({}, size),
        utils.getKernelTextureSize({ optimizeFloatMemory: true, precision: 'single' }, size),
        [1, 2, 4].map((bytes) => utils.getMemoryOptimizedFloatTextureSize(size, bytes)),
        [1, 2, 4].map((bytes) => utils.getMemoryOptimizedPackedTextureSize(size, bytes)),
      ]),
      [1, 1.5, true, [1], input([1], [1]), {}].map((value) => utils.getVariableType(value, true)),
      [source, 'function () {}', 'x', 1].map(utils.isFunctionString),
      [source, 'function () {}', 'function() {}'].map(utils.getFunctionNameFromString),
      utils.getFunctionBodyFromString(source),
      utils.flipPixels(Uint8ClampedArray.from(flat), 8, 3),
      utils.clone({ list: [1, { deep: 2 }] }),
      utils.allPropertiesOf({ own: 1 }),
      utils.systemEndianness(),
      target,
    ];
  }));
