// Each element type, into a program and out again.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { fromHalf, toHalf } = require('../dist/engine/halves');
const { lockstep } = require('./support');

/** Reverses the array, and passes a scalar through. The interpreter spares the test a compiler. */
function echo(type, values) {
  const program = lockstep.compile(
    `kernel flip(a: T[h, w]) -> T over (y: h, x: w) { return a[y, w - 1 - x]; }
     plan echo(a: T[h, w], v: T = T(1)) -> (a, v, items) { a = flip(a); emit v to items; }
     type T = ${type};`,
    { backend: 'reference' },
  );
  return program.run('echo', values);
}

test('integers keep their extremes, and refuse what lies beyond', () => {
  for (const [type, Class, low, high] of [
    ['i8', Int8Array, -128, 127],
    ['i16', Int16Array, -32768, 32767],
    ['u16', Uint16Array, 0, 65535],
    ['i64', BigInt64Array, -(2n ** 63n), 2n ** 63n - 1n],
    ['u64', BigUint64Array, 0n, 2n ** 64n - 1n],
  ]) {
    for (const row of [Class.of(low, high), [low, high]]) {
      const expected = { a: [Class.of(high, low)], v: high, items: Class.of(high) };
      assert.deepEqual(echo(type, { a: [row], v: high }), expected);
    }
    let [below, above] = [low, high];
    for (const beyond of [--below, ++above]) {
      assert.throws(() => echo(type, { a: [[beyond]] }), /cannot hold/);
      assert.throws(() => echo(type, { a: [[low]], v: beyond }), /cannot hold/);
    }
  }
});

test('every f16 converts both ways, and ties go to even', () => {
  for (let bits = 0; bits < 0x7bff; bits++) {
    const [value, next] = [fromHalf(bits), fromHalf(bits + 1)];
    const found = [value, -value, (value + next) / 2, value + 0.51 * (next - value)].map(toHalf);
    if (String(found) !== String([bits, bits | 0x8000, bits + (bits & 1), bits + 1])) {
      assert.fail(`${value} and its neighbours give ${found}`);
    }
  }
  assert.deepEqual([1, 0x3c00, 0x7bff, 0xfc00, 0x7e00].map(fromHalf), [
    2 ** -24,
    1,
    65504,
    -Infinity,
    NaN,
  ]);
});

test('an f16 is given and returned as its value', () => {
  assert.deepEqual(echo('f16', { a: [[0.1, NaN, -Infinity]], v: 2049 }), {
    a: [Float32Array.of(-Infinity, NaN, 0.0999755859375)],
    v: 2048,
    items: Float32Array.of(2048),
  });
  assert.equal(echo('f16', { a: [Uint16Array.of(3)] }).v, 1);
  assert.throws(
    () => echo('f16', { a: [Uint16Array.of(65535)] }),
    /65535 at \[0\]\[0\], which f16/,
  );
});

test('complex numbers are pairs, in turn along a row', () => {
  for (const [type, Class] of [
    ['c64', Float32Array],
    ['c128', Float64Array],
  ]) {
    const pairs = [1, 3].map((real) => [real, real + 1]);
    for (const a of [[Class.of(1, 2, 3, 4)], [pairs], { data: [1, 2, 3, 4], shape: [1, 2] }]) {
      const expected = { a: [Class.of(3, 4, 1, 2)], v: [5, -6], items: Class.of(5, -6) };
      assert.deepEqual(echo(type, { a, v: [5, -6] }), expected);
    }
    assert.deepEqual(echo(type, { a: [pairs] }).v, [1, 0]);
    assert.deepEqual(echo(type, { a: [pairs], v: 7 }).v, [7, 0]);
    assert.throws(() => echo(type, { a: [[1, 2, 3]] }), /two numbers for each element/);
  }
});

test('an array may have seven axes', () => {
  const program = lockstep.compile(`
    kernel double(u: i16[a, b, c, d, e, f, g]) -> i16 over (i: a, j: b, k: c, l: d, m: e, n: f, o: g) {
      return 2 * u[i, j, k, l, m, n, o];
    }`);
  const wrapped = (row) => [[[[[[row, row]]]]]];
  assert.deepEqual(
    program.run('double', { u: wrapped([1, -2]) }).result,
    wrapped(Int16Array.of(2, -4)),
  );
});
