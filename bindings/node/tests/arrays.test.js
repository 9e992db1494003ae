// Arrays and rows as values in a kernel: chosen between, assigned and returned.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertSame, differential, lockstep, run } = require('./support');

const WIDTH = 19;
const grid = (rows, seed) =>
  Array.from({ length: rows }, (_, y) =>
    Array.from({ length: WIDTH }, (_, x) => (seed * x * x + 7 * y) % 23),
  );
const [A, B] = [grid(3, 5), grid(4, 11).map((row) => Int32Array.from(row))];
const SETTINGS = { output: [WIDTH], constants: { table: grid(2, 3) } };

/** The oracle of each is the function itself, called for each cell. */
const KERNELS = {
  'a choice between arguments': function (a, b, flag) {
    const chosen = flag ? a : b;
    return chosen[1][this.thread.x] + 100 * chosen.length;
  },
  'a choice among rows that differs from cell to cell': function (a, b, flag) {
    const { x } = this.thread;
    const row = x % 3 === 0 ? a[2] : x % 3 === 1 ? b[3] : this.constants.table[1];
    return row[x] + (flag ? b : a)[0][x];
  },
  'a choice keeps the test and the indices that it was made with': function (a, b, flag) {
    let y = this.thread.x % 2;
    const row = y > 0 ? a[y++] : b[y + 2];
    flag = !flag;
    y = 0;
    return row[this.thread.x] + y + flag;
  },
  'a row variable in a loop': function (a, b, flag) {
    let row = a[0];
    let sum = 0;
    for (let y = 0; y < 4; y++) {
      sum = 2 * sum + row[this.thread.x];
      if (flag || row[this.thread.x] > 9) row = b[y];
    }
    return sum + row[0];
  },
  'a row variable with no first value': function (a, b, flag) {
    let row;
    var plane;
    if (this.thread.x > 6) row = a[1];
    else row = b[2];
    if (flag) plane = a;
    else plane = b;
    return row[this.thread.x] - plane[2][this.thread.x];
  },
  'arguments that swap': function (a, b, flag) {
    for (let i = 0; i < this.thread.x + flag; i++) [a, b] = [b, a];
    return a[1][this.thread.x] - 2 * b[2][this.thread.x];
  },
  'a function that returns one of its arrays': function (a, b, flag) {
    function larger(first, second, x) {
      if (first[x] > second[x]) return first;
      return second;
    }
    const [head, next] = larger(a[1], flag ? b[1] : b[2], this.thread.x);
    return head + 30 * next;
  },
  'a list of arrays': function (a, b, flag) {
    return [a, b, this.constants.table][(this.thread.x + flag) % 3][1][this.thread.x];
  },
  'a row that becomes a small array': function (a, b, flag) {
    let pair = a[this.thread.x % 3];
    if (flag) pair = [pair[1] + 1, pair[0]];
    const other = this.thread.x > 4 ? b[1] : [-1, -2];
    return pair[0] * other[1] + pair[1];
  },
};

for (const [name, source] of Object.entries(KERNELS)) {
  test(name, () => {
    const [actual, expected] = ['native', 'dev'].map((mode) => {
      const kernel = new lockstep.GPU({ mode }).createKernel(source, SETTINGS);
      return [kernel(A, B, true), kernel(A, B, false)];
    });
    assertSame(actual, expected);
  });
}

test('a choice between arrays of vectors gives vectors', () =>
  differential((gpu) => {
    const kernel = gpu.createKernel(
      function (a, b) {
        return this.thread.x === 0 ? a[this.thread.x] : b[this.thread.x];
      },
      { output: [2], argumentTypes: ['Array1D(2)', 'Array1D(2)'], returnType: 'Array(2)' },
    );
    const pairs = (first) => [Float32Array.of(first, 2), Float32Array.of(3, first)];
    return kernel(pairs(1), pairs(9));
  }));

test('a row used as a number is still an element of the flat array', () => {
  const kernel = function (a) {
    let sum = a[this.thread.x];
    sum += this.thread.x > 1 ? a[0] : a[1];
    return sum;
  };
  assert.deepEqual(
    run(kernel, { output: [4] }, lockstep.input([1, 2, 3, 4], [2, 2])),
    [3, 4, 4, 5],
  );
});

test('the elements of a chosen array cannot be assigned', () => {
  const kernel = function (a, b) {
    const row = this.thread.x > 0 ? a[0] : b[0];
    row[0] = 1;
    return row[0];
  };
  assert.throws(() => run(kernel, SETTINGS, A, B), /can assign only to its own .* on line 3/);
});
