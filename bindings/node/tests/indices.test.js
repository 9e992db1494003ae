// Index arithmetic that is written with floats, and runs with integers.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { lockstep, plain } = require('./support');

const N = 64;
const TABLE = Float32Array.from({ length: 4 * N }, (_, i) => i);

/** Each is an index, in terms of `x` and `block`. */
const INDICES = [
  'const half = block / 2, start = Math.floor(x / block) * block; return a[start + (x - start) % half + half];',
  'const q = x / block, bit = Math.floor(q) - 2 * Math.floor(Math.floor(q) * 0.5); return a[x + block * (1 - 2 * bit)];',
  'return a[(x ^ (block / 2)) + 32 / block + ((4 * block) >> 1) / 2];',
];

function compare(body, blocks, check = () => {}) {
  const source = `const x = this.thread.x; ${body}`;
  const kernel = new lockstep.GPU().createKernel(`function (a, block) { ${source} }`, {
    output: [N],
  });
  const direct = new Function('a', 'block', source.replace(/a\[(.*)\];/, 'a[Math.trunc($1)];'));
  for (const block of blocks) {
    const at = (x) => direct.call({ thread: { x } }, TABLE, block) ?? 0;
    assert.deepEqual(
      plain(kernel(TABLE, block)),
      Array.from({ length: N }, (_, x) => at(x)),
      `${body} ${block}`,
    );
    check(kernel.translatedSource);
  }
}

test('blocks that are powers of two leave no float in an index', () => {
  for (const body of INDICES) {
    compare(body, [2, 4, 8, 16, 32], (source) => assert.doesNotMatch(source, /f64|: real =|floor/));
  }
});

test('any other block is still right', () => {
  for (const body of INDICES) compare(body, [4, 1, 6, 3, 2.5]);
});

test('a remainder by subtraction is known only while its operands stay the same', () => {
  compare(
    'let v = x; const m = Math.floor(v / block) * block; v += 2 ** 30; return ((v - m) * 4) % 1000;',
    [4],
  );
});

test('a search with a fixed count of rounds stays in 32 bits, and a short loop may still leave them', () => {
  const search = `let low = 0, high = 255;
    for (let round = 0; round < 9; round++) {
      const middle = Math.floor((low + high) / 2);
      if (middle > x * block) high = middle; else low = middle + 1;
    }
    return low;`;
  compare(search, [5], (source) => assert.doesNotMatch(source, /f64/));
  for (const rounds of [20, 26, 27, 28]) {
    const doubling = `let v = x; for (let i = 0; i < ${rounds}; i++) v = 2 * v + 1;`;
    compare(`${doubling} return Math.floor(v / 1000) % 1000 + (v * block) % 64;`, [3]);
  }
});

test('the output is built into the code only for a kernel that tests its edges', () => {
  const sourceOf = (body) => {
    const kernel = new lockstep.GPU().createKernel(`function () { return ${body}; }`, {
      output: [100],
    });
    kernel.build();
    return kernel.translatedSource;
  };
  assert.match(sourceOf('this.thread.x < 98 ? 1 : 0'), /over \(x: 100\)/);
  assert.match(sourceOf('this.thread.x < 2 ? 1 : 0'), /over \(x: size/);
});
