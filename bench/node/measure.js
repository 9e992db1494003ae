// Checks and times one workload, as plain JavaScript, on gpu.js's webasm mode and on Lockstep.
//
// A workload is a function that makes its inputs and returns:
//   plain()     the direct algorithm, which is also the oracle
//   build(gpu)  makes the kernels, and returns a function that runs them and reads the result
//   steps       the kernel calls of its pipeline, if it has one
//   tolerance   the most that sum |result - oracle| may be, as a share of sum |oracle|
//   summarise   what to compare, where single cells are random
'use strict';

const assert = require('node:assert/strict');

const WORKLOADS = Object.assign(
  {},
  ...['stencils', 'images', 'spectra', 'passes', 'arithmetic'].map((file) =>
    require(`./workloads/${file}`),
  ),
);

function flat(result) {
  const parts = [result].flat(Infinity).map((part) => (typeof part === 'number' ? [part] : part));
  const values = new Float32Array(parts.reduce((count, part) => count + part.length, 0));
  parts.reduce((offset, part) => (values.set(part, offset), offset + part.length), 0);
  return values;
}

function check(label, result, oracle, { tolerance = 1e-4, summarise = (values) => values }) {
  const [actual, expected] = [summarise(flat(result)), summarise(flat(oracle))];
  assert.equal(actual.length, expected.length, `${label}: the result's length`);
  let [error, size] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    error += Math.abs(actual[i] - expected[i]);
    size += Math.abs(expected[i]);
  }
  assert.ok(size > 0 && error <= tolerance * size, `${label} is off by ${error / size}`);
}

/** Builds the workload on a new GPU, noting its kernels and pipelines. */
function instrument(workload, gpu) {
  const made = { createKernel: [], createPipeline: [] };
  for (const [name, list] of Object.entries(made)) {
    const create = gpu[name].bind(gpu);
    gpu[name] = (...values) => list[list.push(create(...values)) - 1];
  }
  const run = workload.build(gpu);
  return { run, kernels: [...made.createKernel], pipelines: made.createPipeline };
}

function checkBackend(label, { kernels, pipelines }, backend, steps) {
  for (const { kernel } of kernels) assert.equal(kernel.constructor.mode, backend, label);
  for (const pipeline of pipelines) {
    assert.equal(pipeline.backend, backend, label);
    assert.match(pipeline.executorKind, /^fused/, `${label}: ${pipeline.fallbackReason}`);
    assert.equal(
      pipeline.report?.steps ?? pipeline.plan.steps.length,
      steps,
      `${label}: steps run`,
    );
  }
}

/** The shortest of up to seven runs, in milliseconds. It stops after 0.7 s. */
async function time(run) {
  const times = [];
  const start = performance.now();
  do {
    const before = performance.now();
    await run();
    times.push(performance.now() - before);
  } while (times.length < 7 && performance.now() - start < 700);
  return Math.min(...times);
}

const CONTENDERS = {
  webasm: { backend: 'webasm', create: () => new (require('gpu.js').GPU)({ mode: 'webasm' }) },
  lockstep: { backend: 'native', create: () => new (require('../..').GPU)({ mode: 'webasm' }) },
};

/** Each contender first runs once untimed, to warm up and to be checked. */
async function measure(name, contenders) {
  const workload = WORKLOADS[name]();
  const oracle = workload.plain();
  const row = { name };
  if (contenders.includes('plain')) row.plain = await time(workload.plain);
  for (const [contender, { backend, create }] of Object.entries(CONTENDERS)) {
    if (!contenders.includes(contender)) continue;
    const gpu = create();
    const built = instrument(workload, gpu);
    const label = `${name} on ${contender}`;
    check(label, await built.run(), oracle, workload);
    checkBackend(label, built, backend, workload.steps);
    row[contender] = await time(built.run);
    await gpu.destroy();
  }
  return row;
}

module.exports = { check, measure, time, WORKLOADS };

if (require.main === module) {
  const [name, contenders] = process.argv.slice(2);
  measure(name, contenders.split(',')).then((row) => console.log(JSON.stringify(row)));
}
