// Counters and bitwise operators are exact in every mode, and the cpu mode computes in doubles.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { gpujs, ifAdapter, lockstep, plain, run } = require('./support');

const BYTES = [104, 101, 108, 108, 111, 32, 119, 111, 114, 108, 100, 33];

/** Each is a body, and the value of its argument `n`. */
const WHOLE = [
  ['let s = 1; for (let i = 0; i < n; i++) s = (s * 9301 + 49297) % 233280; return s;', 5],
  ['let s = n[0]; for (let i = 0; i < 5; i++) s = (s * 9301 + 49297) % 233280; return s;', [7]],
  ['let s = n[0]; for (let i = 0; i < 5; i++) s = (s * 16807) % 2147483647; return s % 999;', [7]],
  ['let h = 0; for (let i = 0; i < 12; i++) h = (h * 31 + n[i]) | 0; return h & 65535;', BYTES],
  ['let h = 0; for (let i = 0; i < 12; i++) h = (h * 31 + n[i]) % 1000003; return h;', BYTES],
  [
    'let h = 5381; for (let i = 0; i < 12; i++) h = ((h << 5) + h + n[i]) >>> 0; return h % 999;',
    BYTES,
  ],
  [
    'let h = 2166136261; for (let i = 0; i < 12; i++) h = Math.imul(h ^ n[i], 16777619); return h & 255;',
    BYTES,
  ],
  [
    'let h = 0; for (let i = 0; i < 12; i++) { h *= 131; h += n[i]; h %= 1000003; } return h;',
    BYTES,
  ],
  [
    'let h = n[0] * 3; if (n[1] > 0) h = n[1]; for (let i = 0; i < 2; i++) h = (h * 7) % 50; return h;',
    BYTES,
  ],
  ['const square = n[0] * n[0]; return square & 255;', Float32Array.of(50001)],
  ['return (n[0] + n[1]) & 7;', [9000001, 9000002]],
  ['return Math.pow(n, 4) % 1000;', 101],
  ['return (n + 0.5) & 255;', 2000000001],
  ['let s = 2 ** 24; for (let i = 0; i < 9; i++) s += Math.round(n[0]); return s % 100;', [0.75]],
  ['return (5 / n) | 0;', 0],
  ['return (n[0] | 0) + (n[1] | 0) + (n[2] | 0) + (n[3] | 0);', [2 ** 32, NaN, -Infinity, -2.5]],
  ['return n[0] >> 24;', [3e9]],
  ['return n[0] & 255;', [123456789]],
  ['return n[1][0] & 255;', [[0], [4000000001]]],
  ['return n & 255;', 2 ** 40 + 5],
  ['return Math.floor(1000000007 / 3) % 10;', 0],
  ['const third = n / 3; return Math.floor(third) % 10 + (Math.round(n / 7) % 10);', 1000000007],
  ['let s = 0; for (let k = 0; k < 4; k++) for (k = 0; k < n; k++) s += 1; return s;', 7],
  ['let s = 0; for (var k = 0; k < 4; k++) for (var k = 0; k < n; k++) s += 1; return s;', 7],
  ['let s = 16777200; while (s < n) s++; return s % 100;', 16777301],
  ['let s = 2147483600; while (s < n) s++; return s % 100;', 2147483701],
  ['let s = n[0]; for (let i = 0; i < 99; i++) s++; return s % 100;', Float32Array.of(2 ** 24)],
  ['let s = 0; for (let t = 2 ** 24; t < 2 ** 24 + 8; t += n[0]) s++; return s;', [0.25]],
  ['let s = 0, t = n; while (t < n + 4 && s < 99) { t = t + 0.5; s++; } return s;', 2 ** 24],
];

/** Too long for a GPU, or beyond what WGSL promises. */
const ON_CPU = [
  ['let s = 0; for (let i = 0; i < n; i++) s++; return s;', 2e7],
  ['let s = 0; for (let i = 0; i < n[0]; i++) s += i & 1; return s;', [4e7]],
  ['let i = 0; do { i += 1; } while (i < n); return i;', 2e7],
  ['let s = 0; for (let i = 0; i < n; i++) s += 1001; return s % 9973;', 1e7],
  ['let s = 0; for (let i = 0; i < n[0]; i++) s++; return s;', [NaN]],
  [
    'let s = n; for (let i = 0; i < 9; i++) s = (s * 1103515245 + 12345) & 0x7fffffff; return s % 999;',
    42,
  ],
  [
    'let s = n[0]; for (let i = 0; i < 9; i++) s = (s * 1103515245 + 12345) % 2 ** 31; return s % 999;',
    [42],
  ],
  ['return n[0] | 0;', [2 ** 32 + 5]],
  ['return Math.pow(1, n / n);', 0],
  ['return n[1].length;', [[1, 2, 3], [1]]],
];

async function expectAsJavaScript(mode, cases) {
  const gpu = new lockstep.GPU({ mode });
  for (const [body, value] of cases) {
    const [actual] = await gpu.createKernel(`function (n) { ${body} }`, { output: [1] })(value);
    assert.equal(actual, Math.fround(new Function('n', body)(value)), body);
  }
  await gpu.destroy();
}

for (const mode of ['gpu', 'cpu']) {
  test(`counters and bitwise operators are exact in ${mode} mode`, () =>
    expectAsJavaScript(mode, [...WHOLE, ...ON_CPU]));
}

test('counters and bitwise operators are exact in webgpu mode', ifAdapter(), () =>
  expectAsJavaScript('webgpu', WHOLE),
);

test('a GPU without f64 stops where it would round', ifAdapter(), async (t) => {
  const gpu = new lockstep.GPU({ mode: 'webgpu' });
  t.mock.getter(gpu.Kernel.prototype, 'hasDoubles', () => false);
  for (const [body, small, large] of [
    ['let s = n[0] | 0, k = 0; while (k++ < 9) s++; return s;', 5, 2 ** 24 - 4],
    ['let s = n[0]; for (let i = 0; i < 9; i++) s++; return s;', 5, 2 ** 24 - 4],
    ['return ((n[0] | 0) * 1001) % 7;', 5, 1e6],
  ]) {
    const kernel = gpu.createKernel(`function (n) { ${body} }`, { output: [1] });
    assert.deepEqual(plain(await kernel([small])), [new Function('n', body)([small])]);
    assert.doesNotMatch(kernel.translatedSource, /\bf64\b/);
    await assert.rejects(kernel([large]), /needs a GPU with 64-bit floats/);
  }
});

test('a Monte Carlo count passes 2^24', () => {
  const estimate = new lockstep.GPU().createKernel(
    function (n) {
      let hits = 0;
      for (let i = 0; i < n; i++) if (Math.random() ** 2 + Math.random() ** 2 < 1) hits++;
      return (4 * hits) / n;
    },
    { output: [1], randomSeed: 1 },
  );
  assert.ok(Math.abs(estimate(3e7)[0] - Math.PI) < 0.002);
});

test('ordinary kernels compute no doubles', () => {
  for (const body of [
    'let s = 0; for (let i = 0; i < n; i++) s += a[i] * a[x]; return s;',
    'let s = 0; for (let i = 0; i < n; i++) if (a[i] > 0) s++; return s;',
    'const half = n / 2; return a[(x + half) % n] + a[(x + half) & 3];',
    'return a[(x / 2) | 0] + (a[x] % 2) + ((a[x] * 0.5) | 0);',
  ]) {
    const source = `function (a, n) { const x = this.thread.x; ${body} }`;
    const kernel = new lockstep.GPU().createKernel(source, { output: [4] });
    kernel([1, 2, 3, 4], 4);
    assert.doesNotMatch(kernel.translatedSource, /f64/, body);
  }
});

test('constants that an f32 cannot hold become infinities and zeros', () => {
  const constants = { huge: 1e300, tiny: 1e-300 };
  for (const expression of [
    'a[0] * 1e50',
    'a[0] * -1e-50',
    'a[0] + 1e30 * 1e30',
    'a[0] + 1e-30 * 1e-30',
    'a[0] * this.constants.huge',
    'a[0] * this.constants.tiny',
    'a[0] > 0 ? 1e39 : 1e-46',
    'a[0] * 3.4028235e38',
    `Math.min(a[0], ${Number.MAX_VALUE})`,
    '[1e50, 1e-50][a[0]]',
    '2 ** 200',
    '4294967296 ** 3 * 4294967296 ** 3',
    'Math.fround(1e-50)',
  ]) {
    const source = `function (a) { return ${expression}; }`;
    const [inGpu, inCpu, expected] = ['gpu', 'cpu', 'dev'].map((mode) =>
      new lockstep.GPU({ mode }).createKernel(source, { output: [1], constants })([1]),
    );
    assert.deepEqual([inGpu, inCpu], [expected, expected], expression);
  }
});

/** Expects exactly the results of gpu.js's cpu mode. */
async function expectAsCpuMode(program, modes = ['cpu']) {
  const expected = plain(await program(new gpujs.GPU({ mode: 'cpu' }), gpujs));
  for (const mode of modes) {
    assert.deepEqual(plain(await program(new lockstep.GPU({ mode }), lockstep)), expected, mode);
  }
}

test('the cpu mode rounds only what it stores', () =>
  expectAsCpuMode(async (gpu) => {
    const kernel = gpu.createKernel(
      function (a, small) {
        const x = this.thread.x;
        const pair = [a[x], small];
        let sum = 1e9;
        for (let i = 0; i < 10; i++) sum += a[x] * this.constants.tenth + small;
        return [sum - 1e9, pair[0] - a[x], (a[x] * 1e200) / 1e200, a[x + 1] || -1];
      },
      { output: [3], constants: { tenth: 0.1 } },
    );
    const values = [0.1, 16777217, 1 / 3];
    const once = gpu.createKernel('function (a) { return (a[this.thread.x] + 1e9) - 1e9; }', {
      output: [3],
    });
    return [
      kernel(values, 1e-3),
      kernel(Float64Array.from(values), 1e-3),
      await gpu.createPipeline((a) => once(once(a)))([0.25, 3, 7]),
    ];
  }));

test('an input() is flat', () =>
  expectAsCpuMode(
    async (gpu, { input }) => {
      const count = (length) => Float32Array.from({ length }, (_, i) => i + 1);
      const read = gpu.createKernel(
        function (a, b) {
          const x = this.thread.x;
          return [a[0][x + 5], a[2][-x], b[0][x][7], this.constants.c[0][x + 2]];
        },
        { output: [3], constants: { c: input(count(6), [2, 3]) } },
      );
      const along = gpu.createKernel('function (a) { return a[this.thread.x + 4]; }', {
        output: [3],
      });
      const across = gpu.createKernel('function (a) { return a[0][this.thread.x + 4]; }', {
        output: [3],
      });
      const nine = input(count(9), [3, 3]);
      return [
        read(nine, input(count(24), [2, 3, 4])),
        along(nine),
        await gpu.createPipeline((a) => across(a))(nine),
      ];
    },
    ['gpu', 'cpu'],
  ));

test('a long sum of floats neither stalls nor drifts', () => {
  const n = 2e7;
  const sums = [
    'let s = 0; for (let i = 0; i < n; i++) s += a[0]; return s;',
    'let s = 0; for (let i = 0; i < n / 1000; i++) for (let k = 0; k < 1000; k++) s = a[0] + s; return s;',
    'let s = 0, i = 0; while (i++ < n) s = s - a[1] + 2 * a[1] - a[0]; return s;',
    'let s = 0, i = 0; for (; i < n; i++) { s += a[0]; if (s > 1.5e6) break; } return i;',
    'const f = (v) => v * v; let s = 0; for (let i = 0; i < n; i++) s += f(a[1]); return s;',
    'let s = 0, c = 0; for (let i = 0; i < n; i++) { const y = a[1] - c, t = s + y; c = t - s - y; s = t; } return s;',
  ];
  const a = Float32Array.of(0.1, 1);
  for (const body of sums) {
    const kernel = new Function('a', 'n', body);
    const [actual, expected] = [run(kernel, { output: [1] }, a, n)[0], kernel(a, n)];
    assert.ok(Math.abs(actual / expected - 1) < 1e-6, `${body} gives ${actual}, not ${expected}`);
  }
  const total =
    'function (a) { let s = 0; for (let i = 0; i < a.length; i++) s += a[i]; return s; }';
  const kernel = new lockstep.GPU().createKernel(total, { output: [2] });
  assert.equal(kernel([1, 2])[0], 3);
  assert.doesNotMatch(kernel.translatedSource, /f64/);
  assert.equal(kernel(new Float32Array(n).fill(1))[1], n);
});

test('a kernel of one cell with a long loop has no lanes, until it has more cells', () => {
  const kernel = new lockstep.GPU().createKernel(
    'function (n) { let v = this.thread.x; for (let i = 0; i < n; i++) v = (3 * v + 1) % 1001; return v; }',
    { output: [1], dynamicOutput: true },
  );
  const [alone] = kernel(1000);
  assert.match(kernel.translatedSource, /over \(x: 1\)/);
  assert.deepEqual([alone, ...kernel.setOutput([2])(1000)], [495, 495, 485]);
});
