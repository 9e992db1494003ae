// Exported WebAssembly beside gpu.js's webasm mode: wasm.js FOLDER_OF_EXPORTS
'use strict';

const assert = require('node:assert/strict');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { check, measure, time, WORKLOADS } = require('./measure');

/** Each names its plan, and turns the arguments of its workload's pipeline into the plan's. */
const ROWS = {
  heat: ['heat', (steps, u) => ({ u, steps })],
  'gray-scott': [
    'gray_scott',
    (steps, u, v) => ({ u, v, steps: steps / 2, feed: 0.037, kill: 0.06 }),
  ],
  life: ['life', (steps, u) => ({ u: u.map((row) => Uint8Array.from(row)), steps })],
};

async function timeExport(name, folder) {
  const [plan, toValues] = ROWS[name];
  const workload = WORKLOADS[name]();
  const pipeline = (...inputs) => toValues(workload.steps, ...inputs);
  const values = workload.build({ createKernel() {}, createPipeline: () => pipeline })();

  const { default: load } = await import(pathToFileURL(path.join(folder, `${plan}.mjs`)));
  const program = await load();
  const run = () => program.runAsync(plan, values);
  check(`${name}, exported`, Object.values(await run()), workload.plain(), workload);
  assert.equal(program.report.fallbackReason, null);
  const milliseconds = await time(run);
  await program.destroy();
  return [milliseconds, program.report.threads];
}

async function main(folder) {
  console.log('| workload | threads | webasm, ms | exported, ms | ratio |\n|---|--:|--:|--:|--:|');
  for (const name of Object.keys(ROWS)) {
    const { webasm } = await measure(name, ['webasm']);
    const [own, threads] = await timeExport(name, folder);
    const figures = [webasm, own, webasm / own].map((figure) => Number(figure.toPrecision(3)));
    console.log(`| ${[name, threads, ...figures].join(' | ')}× |`);
  }
}

main(process.argv[2]);
