// Random kernels must match gpu.js's cpu mode, or JavaScript itself, exactly. This guards the range
// analysis, where a wrong bound would fold, round or wrap a value.
// KERNELS=5000 in the environment makes a longer search, and FIRST_KERNEL is the first seed.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { ArrayAuthor, Author, DoubleAuthor, ElementAuthor, HashAuthor } = require('./author');
const { gpujs, lockstep } = require('./support');

const COUNT = Number(process.env.KERNELS ?? 8);
const FIRST = Number(process.env.FIRST_KERNEL ?? 1);

/** Only the cpu mode keeps the sign of a whole zero. */
function compare(Writer, mode, [library, theirMode], argumentLists) {
  for (let seed = FIRST; seed < FIRST + COUNT; seed++) {
    const source = new Writer(seed).kernel();
    const resultsOf = ({ GPU, input }, settings) => {
      const kernel = new GPU(settings).createKernel(source, { output: [19] });
      const results = argumentLists.map(([list, n, cells]) =>
        Array.from(kernel(list, n, cells && input(cells, [3, 3])), (value) =>
          mode === 'cpu' ? value : value + 0,
        ),
      );
      kernel.destroy();
      return results;
    };
    const expected = resultsOf(library, { mode: theirMode });
    const message = `kernel ${seed}: ${source}`;
    assert.doesNotThrow(() => assert.deepEqual(resultsOf(lockstep, { mode }), expected), message);
  }
}

const SMALL = [2, -7].map((n) => [[5, -2, 0, 11], n]);
const WHOLE = [2, -7, 4000000001].map((n) => [
  Int32Array.of(5, -2147483648, 0, 123456789),
  n,
  Uint32Array.of(1, 4294967295, 0, 77, 16777217, 6, 7, 8, 9),
]);
const ANY = [2, -7, 0.3].map((n) => [
  [0.1, -0, 16777217, -3.5],
  n,
  Float32Array.of(1, 0.1, NaN, -7, 2 ** 32, 6, 7, 8, 9),
]);

test('control flow matches JavaScript', () => compare(Author, 'gpu', [lockstep, 'dev'], SMALL));

test("a thread's typed arrays match JavaScript", () =>
  compare(ArrayAuthor, 'gpu', [lockstep, 'dev'], SMALL));

test("whole numbers of any size match gpu.js's cpu mode, in the default mode", () =>
  compare(HashAuthor, 'gpu', [gpujs, 'cpu'], WHOLE));

test("whole numbers of any size match gpu.js's cpu mode, in cpu mode", () =>
  compare(HashAuthor, 'cpu', [gpujs, 'cpu'], WHOLE));

test("hashes of a plain array's elements match gpu.js's cpu mode, in the default mode", () =>
  compare(
    ElementAuthor,
    'gpu',
    [gpujs, 'cpu'],
    [[[104, 50001, -777777, 3], 2, new Float32Array(9)]],
  ));

test("all numbers match gpu.js's cpu mode, in cpu mode", () =>
  compare(DoubleAuthor, 'cpu', [gpujs, 'cpu'], ANY));
