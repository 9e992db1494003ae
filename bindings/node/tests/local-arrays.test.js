// Typed arrays that a kernel makes, and `undefined`. The oracle is the function itself.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { ifAdapter, lockstep, plain } = require('./support');

const DATA = [3, -1.5, 400, 1, -5, 9, 2.5];
const SETTINGS = { output: [DATA.length], constants: { size: 5 } };
const sourceOf = (body) => `function (a, n) { const x = this.thread.x; ${body} }`;

const CLASSES = 'Float32 Float64 Int32 Uint32 Int16 Uint16 Int8 Uint8 Uint8Clamped'.split(' ');

const BODIES = {
  'a window':
    'const w = new Float32Array(16); for (let i = 0; i < 16; i++) w[i] = i * x; return w[15];',
  'each class converts what it stores': `let sum = 0;
    ${CLASSES.map((name) => `{ const w = new ${name}Array(2); w[x & 1] = a[x] * 101; sum += w[0] % 1000; }`).join('\n')}
    return sum;`,
  'lengths from constants, arguments and arrays': `
    const p = new Int32Array(this.constants.size), q = new Int32Array(n + 1), r = new Float32Array(a);
    q[n] = x; r[0] = 7;
    return p.length + 10 * q.length + 100 * q[n] + r[x];`,
  'an insertion sort in a function': `
    function sort(w) {
      for (let i = 1; i < w.length; i++) {
        for (let j = i; j > 0; j--) {
          if (w[j - 1] <= w[j]) break;
          [w[j - 1], w[j]] = [w[j], w[j - 1]];
        }
      }
      if (x > 5) return;
      w[0] = -99;
    }
    const w = new Float32Array(a);
    sort(w);
    return w[x];`,
  'two buffers that swap': `let from = new Float32Array(4).fill(x), to = new Float32Array(4);
    for (let t = 0; t < n; t++) {
      for (let i = 0; i < 4; i++) to[i] = from[(i + 1) % 4] + i;
      const spare = from; from = to; to = spare;
    }
    return from[1];`,
  'an array made in a loop starts as zeros':
    'let s = 0; for (let i = 0; i < 3; i++) { const w = new Int32Array(2); w[x & 1] += 2; s += w[0]; } return s;',
  'each call of a function makes its own':
    'const make = (v) => new Int32Array([v, 1]); const p = make(x), q = make(n); p[1]++; return p[0] + 10 * q[0] + 100 * q[1];',
  'a write outside does nothing': 'const w = new Int8Array(3); w[x - 2] = 5; return w[0] + w[2];',
  'a short array as the result': 'const w = new Float32Array(3); w[x % 3] = a[x]; return w;',
  'void 0 as a first value': 'var t = void 0; if (x > 2) t = a[x]; return void 0 === t ? -1 : t;',
  'void 0 for a default argument':
    'function f(v, k) { return void 0 === k && (k = 2), v * k; } return f(x) + f(x, 5) + f(1, void 0);',
  'void 0 beyond an array': 'return a[x + 4] !== void 0 ? a[x + 4] : a[x - 9] ?? 77;',
  'void for its effects':
    'let s = x; const add = (v) => { if (v > 3) return void (s += v); s--; }; add(x); return s;',
};

for (const [name, body] of Object.entries(BODIES)) {
  test(name, async () => {
    const resultIn = async (mode) =>
      plain(await new lockstep.GPU({ mode }).createKernel(sourceOf(body), SETTINGS)(DATA, 3));
    const expected = await resultIn('dev');
    for (const mode of ['gpu', 'cpu']) assert.deepEqual(await resultIn(mode), expected, mode);
  });
}

test('typed arrays in webgpu mode', ifAdapter(), async () => {
  for (const name of ['a window', 'two buffers that swap', 'an insertion sort in a function']) {
    const [actual, expected] = ['webgpu', 'dev'].map((mode) =>
      new lockstep.GPU({ mode }).createKernel(sourceOf(BODIES[name]), SETTINGS)(DATA, 3),
    );
    assert.deepEqual(await actual, expected, name);
  }
});

test('what a typed array cannot do is an error', () => {
  for (const [body, message] of [
    ['return new Float32Array(x)[0];', /length can depend only on/],
    ['return new Float32Array(-1)[0];', /cannot be negative/],
    ['return new Map().size;', /only a typed array/],
    ['return new Int32Array(4).sort()[0];', /no property "sort"/],
    ['let w; for (let i = 0; i < n; i++) w = new Int8Array(5); return w[0];', /outside that loop/],
  ]) {
    const kernel = new lockstep.GPU().createKernel(sourceOf(body), SETTINGS);
    assert.throws(() => kernel(DATA, 3), { name: 'TranslationError', message });
  }
});
