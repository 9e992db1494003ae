// The JavaScript that kernels may use. Its oracle is the function itself, called for each cell.
/* eslint no-fallthrough: off, no-constant-condition: off, no-redeclare: off */
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertSame, differential, lockstep, run } = require('./support');

const DATA = [3, -1.5, 4, 1, -5, 9, 2.25, 6, -5, 0, 5, 8, -9.75, 7, 9, 3, 2, 3, 8];
const SETTINGS = {
  output: [DATA.length],
  constants: { n: 7, half: 0.5, on: true, list: [4, 5, 6] },
};

/** gpu.js can run these too. */
const SHARED = {
  'true division': function (a) {
    return a[this.thread.x] / 4 + this.thread.x / 2 + 4 / 9;
  },
  'remainder takes the sign of the dividend': function (a) {
    return (a[this.thread.x] % 2.5) + 10 * ((this.thread.x - 9) % 4) + 100 * (this.thread.x % -3);
  },
  'bitwise operators': function (a) {
    const x = this.thread.x - 9;
    return (
      (x & 6) +
      (x | 3) * 2 +
      (x ^ 5) * 3 +
      (x << 2) +
      (x >> 1) +
      ~x +
      (x >>> 28) +
      (a[this.thread.x] | 0)
    );
  },
  'compound assignment': function (a) {
    let v = a[this.thread.x];
    v += 3;
    v *= 2;
    v -= 1;
    v /= 4;
    v %= 3;
    let bits = this.thread.x;
    bits <<= 3;
    bits |= 5;
    bits ^= 9;
    bits >>= 1;
    bits &= 29;
    return v + bits;
  },
  'else if and early returns': function (a) {
    const v = a[this.thread.x];
    if (v < 0) return -1;
    else if (v < 3 || v === 9) return 0;
    else if (!(v > 5) && this.constants.on) return 1;
    return this.thread.x > 12 ? 2 : 3;
  },
  'for, break and continue': function (a) {
    let sum = 0;
    for (let i = 0; i < 19; i++) {
      if (a[i] < 0) continue;
      if (i > this.thread.x) break;
      sum += a[i];
    }
    return sum;
  },
  'loops that count down or by steps': function (a) {
    let sum = 0;
    for (let i = 18; i >= this.thread.x; i -= 2) sum += a[i] * i;
    for (let i = 1; i <= this.constants.n; i += 3) sum += i;
    for (let i = 1; i < 100; i *= 3) sum += i;
    return sum;
  },
  'var in several loops': function (a) {
    var sum = 0;
    for (var i = 0; i < this.constants.n; i++) sum += a[i];
    for (var j = 0; j < 3; j++) for (var k = j; k < this.thread.x; k++) sum += k;
    return sum;
  },
  'while and do': function (a) {
    let n = this.thread.x + 1,
      steps = 0;
    while (n !== 1) {
      n = n % 2 === 0 ? n / 2 : 3 * n + 1;
      steps++;
    }
    do {
      steps += 100;
      n++;
      if (n === 2) continue;
      steps += 1000;
    } while (n < a[this.thread.x]);
    return steps;
  },
  switch: function (a) {
    let v = 0;
    switch (a[this.thread.x]) {
      case 3:
        v = 30;
        break;
      case 4:
      case 5:
        v = 45;
        break;
      case 9:
        return 90;
      default:
        v = -1;
    }
    return v;
  },
  'inner functions': function (a) {
    function limit(v, top) {
      if (v < 0) return 0;
      if (v > top) return top;
      return v;
    }
    function pair(v) {
      return [v, 2 * v];
    }
    const both = pair(limit(a[this.thread.x], 5));
    return both[0] + both[1] + limit(this.thread.x, 3);
  },
  destructuring: function (a) {
    const {
      thread: { x },
      constants: { n, half },
    } = this;
    const [first, second] = a;
    return x * n + half + first * second;
  },
  'small arrays': function (a) {
    const v = [a[this.thread.x], 2, 3];
    v[1] = v[0] * 2;
    v[2] += this.constants.list[this.thread.x % 3];
    return [v[2], v[1], v[this.thread.x % 3], this.output.x];
  },
  matrices: function (a) {
    const m = [
      [1, 2],
      [a[this.thread.x], 4],
    ];
    return m[this.thread.x % 2][0] + m[1][1];
  },
};

/** These go beyond what gpu.js's backends agree on. */
const BEYOND = {
  'fall-through, and break inside an if': function (a) {
    let v = 0;
    for (let i = 0; i < 3; i++) {
      switch ((this.thread.x + i) % 6) {
        case 0:
          v += 1;
        default:
          v += 10;
        case 1: {
          if (a[this.thread.x] > 4) break;
          v += 100;
        }
        case 2:
          v += 1000;
          break;
        case 3:
          if (i === 1) continue;
          v *= 2;
      }
      v += 0.5;
    }
    return v;
  },
  "effects in JavaScript's order": function () {
    let i = this.thread.x,
      j = 1;
    const sum = i++ + i * (i += 2) + --i;
    const lazy = (i > 9 && j++ > 0) || (j += 5) > 7 ? j++ : ((j *= 2), j + 1);
    j += j++ + (j = 3);
    return [sum, lazy, i, j];
  },
  '&& and || give an operand': function (a) {
    const v = a[this.thread.x];
    return [v || 7, v && 2, (v > 2) + (v > 4), v ? 1 : 0];
  },
  'a counter read after its loop': function (a) {
    var i,
      j = 0;
    for (i = 0; i < 19; i++) if (a[i] > this.thread.x) break;
    for (; j < this.thread.x; j += 4);
    return 100 * i + j;
  },
  'bounds that are fractional, or move': function (a) {
    let sum = 0,
      end = 10;
    for (let i = 0; i < a[this.thread.x]; i++) sum++;
    for (let i = -2; i <= a[this.thread.x]; i++) sum += 10;
    for (let i = 9; i > a[this.thread.x]; i--) sum += 100;
    for (let i = 0; this.thread.x / 2 > i; i++) sum += 1000;
    for (let i = 0; i < end; i++) end -= a[i] > 2 ? 1 : 0;
    for (let t = 0; t < 1; t += 0.25) sum += t;
    return [sum, end];
  },
  'a variable that becomes fractional further down': function () {
    let v = this.thread.x,
      w = 0;
    for (let i = 0; i < 3; i++) {
      w += v;
      v = v / 2;
    }
    return w;
  },
  'whole numbers beyond an i32': function () {
    let product = 1;
    for (let i = 1; i <= this.thread.x; i++) product *= i;
    return [product, this.thread.x * 1e9, (this.thread.x + 1) * 65536 * 65536 > 5e9 ? 1 : 0];
  },
  'integer hashes are exact': function () {
    let h = (this.thread.x * 374761393 + 0x9e3779b9) >>> 0;
    for (let i = 0; i < 4; i++) {
      h = Math.imul(h ^ (h >>> 15), 0x85ebca6b) >>> 0;
      h = (h * 69069 + 1) | 0;
      h ^= h << 13;
    }
    return [h & 0xfff, (h >>> 0) % 1000, (h >>> 0) / 2 ** 32, Math.clz32(h >>> this.thread.x)];
  },
  'rounded quotients of negative numbers': function () {
    const x = this.thread.x - 9;
    return [Math.floor(x / 4), Math.ceil(x / 4), Math.trunc(x / -4), (x / 4) | 0];
  },
  'closures, arrows and defaults': function (a) {
    let calls = 0;
    const at = (offset = 1) => {
      calls++;
      return a[(this.thread.x + offset) % a.length];
    };
    function find(list, wanted) {
      for (let i = 0; i < list.length; i++) {
        calls++;
        if (list[i] === wanted) return i;
      }
      return -1;
    }
    return [at() + at(2), find(a, this.thread.x), calls];
  },
  'swapping, and writing at a computed index': function (a) {
    let [p, q] = [a[this.thread.x], 1];
    for (let i = 0; i < 3; i++) [p, q] = [q, p + q];
    const counts = [0, 0, 0, 0];
    for (let i = 0; i < this.thread.x; i++) counts[i % 4] += p;
    return counts;
  },
  'shadowing, and var inside blocks': function (a) {
    let x = this.thread.x;
    {
      let x = 5;
      x++;
      var y = x;
    }
    if (x > 3) {
      var y = a[x];
    }
    for (let x = 0; x < 2; x++) for (let x = 0; x < 3; x++) y++;
    return x + y;
  },
  'a choice between arrays of numbers': function (a) {
    let v;
    if (this.thread.x % 2) v = [1, 2];
    else v = [a[3], a[4]];
    return a[this.thread.x] > 2 ? v : [v[1], v[0]];
  },
  'an endless loop with a return': function (a) {
    let i = this.thread.x;
    while (true) {
      if (a[i % 19] < 0) return i;
      i++;
    }
  },
};

function expectAsJavaScript(kernel) {
  const [actual, expected] = ['native', 'dev'].map((mode) =>
    new lockstep.GPU({ mode }).createKernel(kernel, SETTINGS)(DATA),
  );
  assertSame(actual, expected);
}

for (const [name, kernel] of Object.entries(SHARED)) {
  test(name, async () => {
    expectAsJavaScript(kernel);
    await differential((gpu) => gpu.createKernel(kernel, SETTINGS)(DATA));
  });
}

for (const [name, kernel] of Object.entries(BEYOND)) {
  // A kernel is passed the data whether it reads it or not.
  test(name, () => expectAsJavaScript(String(kernel).replace('function ()', 'function (a)')));
}

test('every Math function', async () => {
  const unary =
    `abs acos acosh asin asinh atan atanh cbrt ceil cos cosh exp expm1 floor fround log log10
    log1p log2 round sign sin sinh sqrt tan tanh trunc`.split(/\s+/);
  const calls = [
    ...unary.map((name) => `Math.${name}(v)`),
    ...['atan2', 'pow', 'min', 'max'].map((name) => `Math.${name}(v, a[1])`),
    'Math.imul(v, 7)',
    'v ** 3',
    'Math.PI * Math.E + Math.SQRT2 + Math.LN10',
  ];
  const cases = calls.map((call, i) => `case ${i}: return ${call};`).join('\n');
  const source = `function (a) { const v = a[this.thread.x]; switch (this.thread.y) { ${cases} } }`;
  const values = [-2.5, 3, -0.5, 0, 0.25, 0.5, 1.5, 2.5, 7.75];
  await differential((gpu) =>
    gpu.createKernel(source, { output: [values.length, calls.length] })(values),
  );
});

test('Math.round takes halves up, and nothing below them', () => {
  const values = Float32Array.of(-1.5, -0.25, 0.49999997, 0.5, 2.5, 8388609);
  const rounded = run(
    function (a) {
      return Math.round(a[this.thread.x]);
    },
    { output: [6] },
    values,
  );
  assert.deepEqual(rounded, Array.from(values, Math.round));
});

test('reads outside an array are clamped, and a fractional index is truncated', () => {
  const read = function (a, at) {
    return a[at[this.thread.x]];
  };
  assert.deepEqual(
    run(read, { output: [5] }, [10, 20, 30], [-4, 0.9, 1.9, 3, 1e12]),
    [10, 10, 20, 30, 30],
  );
  const far = function (a) {
    return a[this.thread.x * 1e9][this.thread.x - 1];
  };
  assert.deepEqual(
    run(far, { output: [4] }, [
      [1, 2],
      [3, 4],
    ]),
    [1, 3, 4, 4],
  );
});

test('kernels may be arrows, methods or text, and may come from a bundler', () => {
  const { method } = {
    method(a) {
      return a + this.thread.x;
    },
  };
  const functions = [
    function twice(v) {
      return 2 * v;
    },
  ];
  assert.deepEqual(run(method, { output: [2] }, 5), [5, 6]);
  assert.deepEqual(
    run((a) => a + 1, { output: [1] }, 5),
    [6],
  );
  const bundled = 'function () { var _this = this; return (0, _utils.twice)(_this.thread.x); }';
  assert.deepEqual(run(bundled, { output: [3], functions }), [0, 2, 4]);
});

test('errors point into the JavaScript', () => {
  const faults = [
    [
      'function () {\n  return 1 + missing;\n}',
      /"missing" is not defined.* line 2, position 14 of the kernel:\n {2}return 1 \+ missing;\n {13}\^/,
    ],
    ['function () { return "text"; }', /Non-numeric literal.*position 22/],
    ['function () { return 1 +; }', /Unexpected token on line 1, position 25/],
    ['function () { for (const v of [1, 2]) return v; }', /for of statement cannot be used/],
    ['function () { return this.constants.absent; }', /this\.constants\.absent is not defined/],
    ['function () { return this.thread.w; }', /this\.thread\.w is not defined/],
    ['function () { return Math.nothing(1); }', /Math\.nothing cannot be used/],
    ['function () { return [1, 2] % 2; }', /expected a number, but this is an Array\(2\)/],
    [
      'function () { if (this.thread.x) return [1, 2]; return 1; }',
      /expected an Array\(2\), as returned above/,
    ],
    ['function () { function f(n) { return f(n); } return f(1); }', /recursion/],
    ['function () { this.color(1, 1, 1); }', /graphical: true/],
    ['function () { return broken(1); }', /"oops" is not defined.* of function broken/],
  ];
  const functions = ['function broken(v) { return v + oops; }'];
  for (const [source, message] of faults) {
    assert.throws(() => run(source, { output: [1], functions }), {
      name: 'TranslationError',
      message,
    });
  }
  assert.throws(
    () =>
      run(
        function (a) {
          a[0] = 1;
        },
        { output: [1] },
        [1, 2],
      ),
    /can assign only to its own/,
  );
});
