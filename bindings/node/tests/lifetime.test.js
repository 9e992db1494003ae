// Asynchronous calls, memory, worker threads and the end of the process.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { differential, lockstep, plain, runProcess } = require('./support');

const { compile, GPU, nativeMemory } = lockstep;

function increment(a) {
  return a[this.thread.x] + 1;
}

test('arguments are sampled at the call', () =>
  differential(
    async (gpu) => {
      const kernel = gpu.createKernel(increment, { output: [2] });
      const pipeline = gpu.createPipeline((a) => kernel(a));
      kernel.kernel.setAsyncMode(true);
      const values = Float32Array.of(1, 2);
      const calls = [kernel(values), pipeline(values)];
      values[0] = 9;
      calls.push(kernel(values));
      values[1] = 9;
      return Promise.all(calls);
    },
    { mode: 'webasm' },
  ));

test('calls end in their order, and outlast delete and destroy', async () => {
  const gpu = new GPU({ mode: 'async' });
  const [large, small] = [2 ** 20, 1].map((size) =>
    gpu.createKernel(increment, { output: [size], pipeline: true }),
  );
  const texture = await small([1]);
  const order = [];
  const calls = [large, small, large, small].map((kernel, i) =>
    kernel(texture).then((result) => order.push(i + result[0])),
  );
  texture.delete();
  small.destroy();
  await Promise.all(calls);
  assert.deepEqual(order, [3, 4, 5, 6]);
  await assert.rejects(small(), /miss-aligned/);
});

test('the event loop, and synchronous kernels, go on during a call', async () => {
  const program = compile(
    'kernel spin(n: i32) -> i32 over (x: 1) { var v = n; while v > 0 { v = v | 1; } return v; }',
    { threads: 1 },
  );
  const stop = new AbortController();
  const endless = program.runAsync('spin', { n: 1 }, { signal: stop.signal });
  await new Promise((resolve) => setTimeout(resolve, 20));
  assert.deepEqual(plain(program.run('spin', { n: -2 }).result), [-2]);
  stop.abort(new Error('enough'));
  await assert.rejects(endless, /enough/);
  assert.deepEqual(plain((await program.runAsync('spin', { n: -3 })).result), [-3]);
});

test('delete and destroy free native memory at once', async () => {
  const gpu = new GPU();
  const kernel = gpu.createKernel(increment, { output: [2 ** 22], pipeline: true });
  const before = nativeMemory();
  const texture = kernel([1]);
  const clone = texture.clone();
  await gpu.destroy();
  texture.delete();
  assert.ok(nativeMemory() > before + 2 ** 23);
  assert.equal(clone[0], 2);
  clone.delete();
  assert.ok(nativeMemory() <= before);
});

test('the collector frees textures, even while the event loop never turns', () => {
  const peak = runProcess(({ GPU, nativeMemory }) => {
    const kernel = new GPU().createKernel('function () { return 1; }', {
      output: [2 ** 21],
      pipeline: true,
    });
    let most = 0;
    for (let i = 0; i < 200; i++) {
      kernel();
      most = Math.max(most, nativeMemory());
    }
    console.log(most);
  });
  assert.ok(Number(peak) < 50 * 2 ** 23, `${peak} bytes were held at once`);
});

test('worker threads run kernels, and can be terminated in the middle of one', () => {
  const printed = runProcess(async (_, root) => {
    const { Worker } = require('node:worker_threads');
    const { once } = require('node:events');
    const script = `
      const { GPU } = require(${JSON.stringify(root)});
      const { parentPort, workerData } = require('node:worker_threads');
      const follow = new GPU({ mode: 'async' }).createKernel(
        'function (a) { let v = a[0]; while (v > 0) v = a[v]; return v; }', { output: [1], pipeline: true });
      follow([1, -workerData]).then((result) => {
        if (workerData === 2) follow([1, 1]);
        setImmediate(() => parentPort.postMessage(result[0]));
      });`;
    const workers = [1, 2].map((workerData) => new Worker(script, { eval: true, workerData }));
    console.log(String(await Promise.all(workers.map((worker) => once(worker, 'message')))));
    await workers[1].terminate();
  });
  assert.equal(printed, '-1,-2');
});

test('the process waits for a call, then exits with nothing destroyed', () => {
  const printed = runProcess(({ GPU }) => {
    new GPU({ mode: 'async' })
      .createKernel(() => 7, { output: [2 ** 20] })()
      .then((result) => console.log(result[9]));
  });
  assert.equal(printed, '7');
});

test('process.exit() does not wait for a call', () => {
  const printed = runProcess(({ GPU }) => {
    const source = 'function (a) { let v = a[0]; while (v > 0) v = a[v]; return v; }';
    new GPU({ mode: 'async' }).createKernel(source, { output: [1] })([1, 1]);
    setTimeout(() => (console.log('leaving'), process.exit(0)), 50);
  });
  assert.equal(printed, 'leaving');
});
