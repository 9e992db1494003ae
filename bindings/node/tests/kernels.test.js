// gpu.js's kernel API, mostly by comparison with gpu.js itself.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { differential, gpujs, lockstep, plain, run } = require('./support');

const { GPU, input, Texture } = lockstep;
const read = (result) => (result.toArray ? result.toArray() : result);
const SQUARE = [
  [1, 2, 3],
  [4, 5, 6],
];

function cell(a) {
  return a[this.thread.y][this.thread.x] * 2;
}
function increment(a) {
  return a[this.thread.x] + 1;
}

for (const ourMode of ['gpu', 'dev']) {
  test(`outputs of one to three axes, of numbers and vectors, in ${ourMode} mode`, () =>
    differential(
      (gpu) => {
        const cells = ['x + 10 * y + 100 * z', '[x, y]', '[x, y, z]', '[x, y, z, this.output.x]'];
        return [[5], { x: 3, y: 2 }, [2, 3, 4]].flatMap((output) =>
          cells.map((value) =>
            gpu
              .createKernel(`function () { const { x, y, z } = this.thread; return ${value}; }`)
              .setOutput(output)(),
          ),
        );
      },
      { ourMode },
    ));
}

test('nested, typed and input() arguments', () =>
  differential((gpu, library) => {
    const kinds = [
      Array,
      Float32Array,
      Float64Array,
      Int32Array,
      Uint32Array,
      Int16Array,
      Uint8Array,
      Uint8ClampedArray,
    ];
    const make = () => gpu.createKernel(cell, { output: [3, 2] });
    const deep = gpu.createKernel(
      function (a) {
        return a[1][this.thread.y][this.thread.x];
      },
      { output: [2, 2] },
    );
    return [
      ...kinds.map((kind) => make()(SQUARE.map((row) => kind.from(row)))),
      make()(library.input(Float32Array.from(SQUARE.flat()), [3, 2])),
      make()(new library.Input(SQUARE.flat(), { x: 3, y: 2 })),
      deep(library.input([1, 2, 3, 4, 5, 6, 7, 8], [2, 2, 2])),
      gpu.createKernel(increment, { output: [6] })(library.input(SQUARE.flat(), [3, 2])),
      library.input(SQUARE.flat(), [3, 2]).toArray(),
    ];
  }));

test('rows that share a buffer are read in their own order', () => {
  const flat = Float32Array.of(0, 1, 2, 3, 4, 5, 6);
  const [first, second] = [flat.subarray(1, 4), flat.subarray(4, 7)];
  assert.deepEqual(run(cell, { output: [3, 2] }, [first, second]), [
    [2, 4, 6],
    [8, 10, 12],
  ]);
  assert.deepEqual(run(cell, { output: [3, 2] }, [second, first]), [
    [8, 10, 12],
    [2, 4, 6],
  ]);
});

test('one kernel takes arguments of changing types and sizes', () =>
  differential((gpu, library) => {
    const kernel = gpu.createKernel(
      function (a, shift, flip) {
        return a[this.thread.x] * (flip ? -1 : 1) + shift;
      },
      { output: [2], dynamicOutput: true, dynamicArguments: true },
    );
    return [
      kernel([1, 2], 1, true),
      kernel(Uint8Array.of(3, 4, 5), 0.5, false),
      kernel.setOutput([3])(library.input([6, 7, 8], [3]), -3e9, true),
      kernel([1, 2, 3], Infinity, true),
    ];
  }));

test('new sizes and numbers compile nothing', (t) => {
  const compiled = t.mock.method(console, 'log', () => {});
  const kernel = new GPU().createKernel(
    function (a, shift, scale) {
      return a[this.thread.x + shift] * scale;
    },
    { dynamicOutput: true, debug: true },
  );
  for (let n = 1; n < 5000; n = 2 * n + 1) {
    const values = Float32Array.from({ length: 2 * n }, (_, i) => i);
    assert.equal(
      kernel.setOutput([n])(values, n - 1, n + 0.5)[0],
      Math.fround((n - 1) * (n + 0.5)),
    );
  }
  assert.equal(compiled.mock.callCount(), 1);
});

test('a whole number that grows or turns fractional is still right', () => {
  const kernel = new GPU().createKernel(
    function (n) {
      return [n * n, Math.floor(7 / n), 7 % n];
    },
    { output: [1] },
  );
  for (const n of [2, -3, 2 ** 20, 0, 2 ** 40, 2.5]) {
    assert.deepEqual(plain(kernel(n)[0]), [n * n, Math.floor(7 / n), 7 % n].map(Math.fround));
  }
});

test('constants', () =>
  differential((gpu, library) =>
    gpu
      .createKernel(function () {
        const { x } = this.thread;
        return this.constants.on
          ? this.constants.grid[1][x] * this.constants.scale +
              this.constants.flat[0][x] +
              this.constants.list[x]
          : 0;
      })
      .setOutput([3])
      .setConstants({
        on: true,
        scale: 0.5,
        grid: SQUARE,
        list: Float32Array.of(7, 8, 9),
        flat: library.input([1, 2, 3], [3, 1]),
      })(),
  ));

test('setConstants takes effect, and a constant that changes stops being compiled in', (t) => {
  const compiled = t.mock.method(console, 'log', () => {});
  const kernel = new GPU().createKernel(
    function () {
      return this.constants.time;
    },
    { output: [1], debug: true },
  );
  for (const time of [0.5, 1.5, 2.5, 3.5])
    assert.equal(kernel.setConstants({ time, note: 'unused' })()[0], time);
  assert.equal(compiled.mock.callCount(), 2);
});

test('declared types', async () => {
  await differential((gpu) => [
    gpu.createKernel(
      function (v) {
        return v;
      },
      { output: [2], argumentTypes: { v: 'Array(3)' } },
    )(Float32Array.of(1, 2, 3)),
    gpu
      .createKernel(
        function (list) {
          const v = list[this.thread.x];
          return v;
        },
        { output: [2] },
      )
      .setArgumentTypes(['Array1D(3)'])(SQUARE.map((row) => Float32Array.from(row))),
    gpu.createKernel(
      function () {
        return this.constants.v;
      },
      {
        output: [1],
        constants: { v: Float32Array.of(4, 5) },
        constantTypes: { v: 'Array(2)' },
      },
    )(),
  ]);
  await differential(
    (gpu) =>
      gpu.createKernel(
        function (n) {
          return n;
        },
        { output: [1], argumentTypes: ['Integer'] },
      )(2.75),
    { mode: 'webasm' },
  );
});

test('added functions', () =>
  differential((gpu, { alias }) => {
    /* global swap, total, plus, scaled */
    function add(a, b) {
      return a + b;
    }
    gpu.addFunction(
      function swap(v) {
        return [v[1], v[0]];
      },
      { argumentTypes: { v: 'Array(2)' }, returnType: 'Array(2)' },
    );
    gpu.addFunction('function total(list) { return list[0] + list[1] + this.thread.x; }');
    return gpu
      .createKernel(
        function (a) {
          return swap([total(a), plus(scaled(a[2]), 1)]);
        },
        { output: [2], constants: { k: 3 } },
      )
      .setFunctions([alias('plus', add)])
      .addFunction(function scaled(v) {
        return v * this.constants.k;
      })([1, 2, 3]);
  }));

for (const ourMode of ['gpu', 'dev']) {
  test(`kernel maps in ${ourMode} mode`, () =>
    differential(
      (gpu) => {
        function add(a, b) {
          return a + b;
        }
        function multiply(a, b) {
          return a * b;
        }
        function root(a) {
          return multiply(add(a[this.thread.y][this.thread.x], 1), 3) - 1;
        }
        return [{ sum: add, product: multiply }, [add, multiply]].map((parts) =>
          gpu.createKernelMap(parts, root, { output: [3, 2] })(SQUARE),
        );
      },
      { ourMode },
    ));
}

test('a kernel map of vectors and textures', () => {
  function pair(v) {
    return [v, -v];
  }
  const map = new GPU().createKernelMap({ pair }, function () {
    return pair(this.thread.x + 1)[1];
  });
  const results = map.setOutput([2]).setPipeline(true)();
  assert.deepEqual(plain(results.result.toArray()), [-1, -2]);
  assert.deepEqual(plain(results.pair.toArray()), [
    [1, -1],
    [2, -2],
  ]);
});

test('native functions in JavaScript', () =>
  differential((gpu) => {
    gpu
      .injectNative('function add(a, b) { return a + b; }')
      .addNativeFunction('mean', 'function mean(a, b) { return add(a, b) / 2; }', {
        returnType: 'Number',
      });
    const source = 'function (a) { return mean(a[this.thread.x], 4); }';
    return gpu.createKernel(source, { output: [2] })([1, 7]);
  }));

test('combineKernels', () =>
  differential((gpu) => {
    const add = gpu.createKernel(
      function (a, b) {
        return a[this.thread.x] + b[this.thread.x];
      },
      { output: [3] },
    );
    const next = gpu.createKernel(increment, { output: [2] });
    return [gpu.combineKernels(add, next, (a, b) => next(add(a, b)))(...SQUARE), add(...SQUARE)];
  }));

for (const mode of ['cpu', 'webasm']) {
  test(`pipeline results are passed on, indexed and sliced, as in ${mode} mode`, () =>
    differential(
      (gpu) => {
        const kernel = gpu.createKernel(cell, { output: [3, 2], pipeline: true, immutable: true });
        const first = kernel(SQUARE);
        const last = kernel(kernel(first));
        return [read(first), read(last), last[1][2], last.length, last.slice(1), [...last]];
      },
      { mode, ourMode: mode },
    ));
}

test('textures: clone, clear and delete', () => {
  const kernel = new GPU().createKernel(increment, { output: [2], pipeline: true });
  const texture = kernel([1, 2]);
  const [clone, cleared] = [texture.clone(), texture.clone()];
  assert.ok(texture instanceof Texture);
  texture.toArray().fill(9);
  texture.delete();
  texture.delete();
  cleared.clear();
  assert.deepEqual(plain(kernel(clone).toArray()), [3, 4]);
  assert.deepEqual(plain(kernel(cleared).toArray()), [1, 1]);
  assert.throws(() => kernel(texture), /has been deleted/);
});

test('a texture of vectors is read as vectors', () => {
  const gpu = new GPU();
  const colours = gpu.createKernel(
    function () {
      return [this.thread.x, 1, 2, 3];
    },
    { output: [2], pipeline: true },
  );
  const change = gpu.createKernel(
    function (t) {
      let c = t[this.thread.x];
      c.g = c.r + c.a;
      return c;
    },
    { output: [2] },
  );
  assert.deepEqual(plain(change(colours())), [
    [0, 3, 2, 3],
    [1, 4, 2, 3],
  ]);
});

for (const ourMode of ['gpu', 'dev']) {
  test(`graphical kernels in ${ourMode} mode`, () =>
    differential(
      (gpu) => {
        const paint = gpu.createKernel(
          function (a) {
            if (this.thread.y === 0) return this.color(this.thread.x / 255, 0.5, 2);
            this.color(a[0], this.thread.y / 4, -1, 0.25);
          },
          { output: [256, 3], graphical: true },
        );
        paint([0.75]);
        return [paint.getPixels(), paint.getPixels(true)];
      },
      { mode: 'dev', ourMode },
    ));
}

function draw() {
  let sum = Math.random();
  if (this.thread.x % 2 === 0) sum += Math.random();
  return sum;
}

test('seeded random numbers are those of the webasm mode', () =>
  differential(
    (gpu) => {
      const kernel = gpu.createKernel(draw, { output: [9, 3], randomSeed: 42 });
      return [kernel(), kernel()];
    },
    { mode: 'webasm', ourMode: 'webasm' },
  ));

test('a seeded stream goes on from call to call, and can be replayed', () => {
  const kernel = new GPU().createKernel(draw, { output: [8], randomSeed: 7 });
  const runs = [kernel(), kernel()];
  assert.notDeepEqual(runs[0], runs[1]);
  assert.deepEqual([kernel.setRandomSeed(7)(), kernel()], runs);
  assert.notDeepEqual(kernel.setRandomSeed(null)(), kernel.setRandomSeed(null)());
});

test('strict math has the bits of the webasm mode', () => {
  const values = Float32Array.from({ length: 64 }, (_, i) => Math.sin(i));
  const [ours, theirs] = [new GPU({ math: 'strict' }), new gpujs.GPU({ mode: 'webasm' })].map(
    (gpu) =>
      gpu.createKernel(
        function (a) {
          return a[this.thread.x] * 1.1 + a[63 - this.thread.x] / 3;
        },
        { output: [64] },
      )(values),
  );
  assert.deepEqual(ours, theirs);
});

test('every setter chains, and a shared settings object is left alone', () => {
  const settings = Object.freeze({
    output: Object.freeze([2]),
    argumentTypes: Object.freeze({ a: 'Array' }),
  });
  const kernel = new GPU().createKernel(increment, settings);
  const theirs = new gpujs.GPU({ mode: 'cpu' }).createKernel(increment, settings);
  const setters = Object.keys(theirs).filter((name) => /^(set|add)[A-Z]/.test(name));
  assert.deepEqual(
    setters.filter((name) => typeof kernel[name] !== 'function'),
    [],
  );
  assert.equal(
    kernel.setPrecision('unsigned').setTactic('speed').setImmutable(true).setStrictIntegers(true),
    kernel,
  );
  assert.equal(kernel.kernel.tactic, 'speed');
  kernel.pipeline = true;
  assert.ok(kernel([1, 2]) instanceof Texture);
});

test('exec, toJSON, the output of an argument, and use after destroy', async () => {
  const gpu = new GPU();
  const kernel = gpu.createKernel(cell);
  const doubled = [
    [2, 4, 6],
    [8, 10, 12],
  ];
  assert.deepEqual(plain(await kernel.exec(SQUARE)), doubled);
  assert.deepEqual(
    plain(gpu.createKernel(JSON.parse(JSON.stringify(kernel.toJSON())))(SQUARE)),
    doubled,
  );
  kernel.destroy();
  assert.deepEqual(plain(kernel(SQUARE)), doubled);
  await gpu.destroy();
  assert.equal(gpu.kernels.length, 0);
});

test('modes and feature flags', () => {
  for (const mode of [
    undefined,
    'gpu',
    'cpu',
    'async',
    'webasm',
    'webgl',
    'webgl2',
    'headlessgl',
  ]) {
    assert.equal(new GPU({ mode }).createKernel(cell).kernel.constructor.mode, 'native');
  }
  assert.throws(() => new GPU({ mode: 'quantum' }), /mode of "quantum"/);
  const flags = Object.getOwnPropertyNames(gpujs.GPU).filter((name) =>
    /^is.*Supported$/.test(name),
  );
  for (const flag of flags) assert.equal(typeof GPU[flag], 'boolean', flag);
  assert.ok(GPU.isGPUSupported && GPU.isWebAssemblySupported && !GPU.isCanvasSupported);
});

test('dev mode calls the function itself', () => {
  const seen = [];
  const functions = ['function plus(a, b) { return a + b; }'];
  const kernel = new GPU({ mode: 'dev', functions }).createKernel(
    function (a) {
      return seen.push(plus(a[0][this.thread.x], 1));
    },
    { output: [2] },
  );
  assert.deepEqual(plain(kernel(input([5, 6], [2, 1]))), [1, 2]);
  assert.deepEqual(seen, [6, 7]);
  assert.equal(typeof plus, 'undefined');
});

test('what cannot work, and bad input, say so', () => {
  const gpu = new GPU();
  const make = (settings) => gpu.createKernel(cell, { output: [3, 2], ...settings });
  const built = make();
  built(SQUARE);
  const faults = [
    [() => new GPU({ canvas: {} }), /canvas.* not supported/],
    [() => make({ context: {} }), /WebGL context is not supported/],
    [() => gpu.addNativeFunction('f', 'float f() { return 1.0; }'), /GLSL.* not supported/],
    [() => new lockstep.WebGLKernel('function () {}'), /WebGLKernel is not supported/],
    [() => make()({ nodeName: 'IMG' }), /argument "a" is a canvas or an image/],
    [() => make()(), /takes 1 \(a\), and was given 0/],
    [() => make()(undefined), /argument "a" is undefined/],
    [() => make()(3), /expected an array, but this is a number/],
    [() => make()([[1, 2, 3], 4]), /argument "a" is ragged: row 1 has no/],
    [() => make({ output: 3 }), /a size is \[x, y, z\]/],
    [() => make({ output: [0] })(SQUARE), /output\[0\] incorrectly defined/],
    [() => make({ output: [1], graphical: true })(SQUARE), /2 dimensions/],
    [() => built.setOutput([1, 1]), /dynamicOutput: false/],
    [() => built.getPixels(), /graphical kernel/],
    [() => input([1, 2, 3], [2, 2]), /Input size 3 does not match 2 \* 2 = 4/],
    [() => gpu.createKernel(), /Missing source/],
  ];
  for (const [act, message] of faults) assert.throws(act, message);
});

test('rows of unequal length', async () => {
  function second(a) {
    return a[this.thread.x][1];
  }
  await differential((gpu) =>
    gpu.createKernel(second, { output: [2] })([
      [1, 2],
      [3, 4, 5],
    ]),
  );
  const buffer = Float32Array.of(1, 2, 3);
  assert.deepEqual(
    run(second, { output: [2] }, [buffer.subarray(0, 2), buffer.subarray(2)]),
    [2, 0],
  );
});

test("a kernel's own Integer keeps its fraction", () =>
  differential((gpu) =>
    gpu.createKernel(
      function (value) {
        return value / 2;
      },
      { output: [1], returnType: 'Integer' },
    )(3),
  ));

test('arithmetic on small arrays goes item by item', () => {
  function kernel() {
    let v = [1, 2] * 3 - [this.thread.x, 1];
    v /= 2;
    return -v;
  }
  assert.deepEqual(run(kernel, { output: [2] }), [
    [-1.5, -2.5],
    [-1, -2.5],
  ]);
  assert.throws(() => run(() => [1, 2] + [1, 2, 3], { output: [1] }), /expected an Array\(2\)/);
});
