// The package under test, gpu.js as its oracle, and ways to compare the two.
'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { createRequire } = require('node:module');
const path = require('node:path');

const ROOT = path.resolve(__dirname, '..', '..', '..');
const lockstep = require(ROOT);
const gpujs = createRequire(path.join(ROOT, 'bench', 'node', 'package.json'))('gpu.js');

/** Options that skip a test of the webgpu mode where there is no adapter. CI skips none. */
function ifAdapter() {
  const isMissing = process.env.CI !== 'true' && !lockstep.GPU.isWebGPUSupported;
  return { skip: isMissing && 'there is no WebGPU adapter' };
}

/** Typed arrays as plain ones, to any depth. */
function plain(value) {
  return typeof value === 'object' ? Array.from(value, plain) : value;
}

/** The same classes in the same nesting, and numbers that differ only as f32 and f64 do. */
function assertSame(actual, expected, where = 'result') {
  if (typeof expected !== 'object') {
    const isClose = Math.abs(actual - expected) <= 1e-5 * Math.max(1e-2, Math.abs(expected));
    assert.ok(isClose || Object.is(actual, expected), `${where} is ${actual}, not ${expected}`);
    return;
  }
  assert.equal(actual.constructor, expected.constructor, where);
  assert.deepEqual(Object.keys(actual).sort(), Object.keys(expected).sort(), where);
  for (const key of Object.keys(expected))
    assertSame(actual[key], expected[key], `${where}[${key}]`);
}

/** Runs `program(gpu, library)` on gpu.js in `mode`, and expects the same of Lockstep. */
async function differential(program, { mode = 'cpu', ourMode } = {}) {
  const results = [];
  for (const [library, settings] of [
    [lockstep, { mode: ourMode }],
    [gpujs, { mode }],
  ]) {
    const gpu = new library.GPU(settings);
    try {
      results.push(await program(gpu, library));
    } finally {
      await gpu.destroy();
    }
  }
  assertSame(results[0], results[1]);
}

/** One call of one kernel, with plain arrays for a result. */
function run(kernel, settings, ...values) {
  return plain(new lockstep.GPU().createKernel(kernel, settings)(...values));
}

/** Runs a function in a new process, with the package as its argument. Returns what it printed. */
function runProcess(main, flags = []) {
  const script = `(${main})(require(${JSON.stringify(ROOT)}), ${JSON.stringify(ROOT)})`;
  const options = { encoding: 'utf8', timeout: 120_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, '-e', script], options);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

module.exports = {
  assertSame,
  differential,
  gpujs,
  ifAdapter,
  lockstep,
  plain,
  ROOT,
  run,
  runProcess,
};
