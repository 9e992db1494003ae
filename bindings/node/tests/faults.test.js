// Faults that gpu.js's users have met.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { lockstep, run, runProcess } = require('./support');

test('91 % 7 is 0, wherever the numbers come from', () => {
  const kernel = function (q, list) {
    return [91 % q, 91 % list[0], list[1] % 7, 91 % this.constants.q];
  };
  assert.deepEqual(run(kernel, { output: [1], constants: { q: 7 } }, 7, [7, 91]), [[0, 0, 0, 0]]);
});

test('floor and remainder are exact at multiples', () => {
  const count = 5000;
  const multiples = Array.from({ length: count }, (_, i) => [7 * i, 3072 * i]);
  const kernel = function (m) {
    const x = this.thread.x;
    return [Math.floor(m[x][0] / 7), Math.floor((7 * x) / 7), m[x][1] % 3072, (3072 * x) % 3072];
  };
  assert.deepEqual(
    run(kernel, { output: [count] }, multiples),
    multiples.map((_, i) => [i, i, 0, 0]),
  );
});

test('a loop runs to its end unless loopMaxIterations is set', () => {
  function count(n) {
    let a = 0,
      b = 0,
      c = 0,
      d = 0;
    while (a < n) a++;
    for (let i = 0; i < n; i++) b++;
    do c++;
    while (c < n);
    for (let i = 0; i < 200; i++) d++;
    return [a, b, c, d];
  }
  assert.deepEqual(run(count, { output: [1] }, 5000), [[5000, 5000, 5000, 200]]);
  assert.deepEqual(run(count, { output: [1], loopMaxIterations: 50 }, 5000), [[50, 50, 50, 200]]);
});

test('a kernel fed its own output a million times uses constant memory', () => {
  const report = runProcess(({ GPU }) => {
    const step = new GPU().createKernel('function (a) { return a[this.thread.x] + 1; }', {
      output: [256],
      pipeline: true,
    });
    let [values, early] = [new Float32Array(256), 0];
    for (let i = 0; i < 1e6; i++) {
      values = step(values);
      if (i === 2e5) early = process.memoryUsage.rss();
    }
    console.log(JSON.stringify([values.toArray()[255], process.memoryUsage.rss() - early]));
  });
  const [last, growth] = JSON.parse(report);
  assert.equal(last, 1e6);
  assert.ok(growth < 80e6, `memory grew by ${growth} bytes, where a leak would be over 800 MB`);
});

test('minified kernels compile', () => {
  const source =
    'function($,_){var t=this.thread.x,n=0,e=!0;for(let $=0;3>$;$++)n+=$,e=!e;' +
    'return t>1&&(n+=$[t]),t%2?n*=2:(n-=_,n++),e||(n+=.5),void 0,n}';
  assert.deepEqual(run(source, { output: [4] }, [0, 0, 10, 20], 1e3), [-995.5, 6.5, -985.5, 46.5]);
});

test('a pipeline kernel keeps its backend, whatever it is given', (t) => {
  const warn = t.mock.method(console, 'warn');
  const kernel = new lockstep.GPU({ mode: 'webasm' }).createKernel(
    function (a) {
      return [a[0][0], a[0][1]];
    },
    { output: [1], pipeline: true },
  );
  const again = kernel(kernel(lockstep.input([1, 2], [2, 1])));
  assert.deepEqual(again.toArray(), [Float32Array.of(1, 2)]);
  assert.equal(kernel.kernel.constructor.mode, 'native');
  assert.equal(kernel.kernel.fallbackReason, null);
  assert.equal(warn.mock.callCount(), 0);
});
