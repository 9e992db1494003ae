// What the ways of calling a kernel cost. Each row times two forms of one job, after checking that
// they agree.
//
//   overheads.js [PART_OF_A_NAME]...
'use strict';

const gpujs = require('gpu.js');
const { GPU } = require('../..');
const { noise, rows } = require('./data');
const { check, time } = require('./measure');

function diffuse(u) {
  const x = this.thread.x;
  const y = this.thread.y;
  const c = u[y][x];
  if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last) return c;
  return c + 0.2 * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1] - 4 * c);
}

function loopAndPipeline(n, steps) {
  const gpu = new GPU();
  const settings = { output: [n, n], constants: { last: n - 1 }, pipeline: true };
  const step = gpu.createKernel(diffuse, settings);
  const solve = (u) => {
    for (let t = 0; t < steps; t++) u = step(u);
    return u;
  };
  const [start, pipeline] = [rows(noise(n * n, 1), n), gpu.createPipeline(solve)];
  return [() => solve(start).toArray(), () => pipeline(start)];
}

/** The same numbers as cells of an Array(4), and as rows four times as long. */
function cellsAndNumbers([width, height]) {
  const gpu = new GPU();
  const values = noise(4 * width * (height ?? 1), 2);
  const [cells, numbers] = [
    function (values) {
      const i = 4 * (this.thread.y * this.output.x + this.thread.x);
      return [values[i] / 3, values[i + 1] / 3, values[i + 2] / 3, values[i + 3] / 3];
    },
    function (values) {
      return values[this.thread.y * this.output.x + this.thread.x] / 3;
    },
  ].map((kernel, i) =>
    gpu.createKernel(kernel, { output: [i ? 4 * width : width, height ?? []].flat() }),
  );
  return [() => cells(values), () => numbers(values)];
}

function againstWebasm(kernel, ...values) {
  return [GPU, gpujs.GPU].map((Class) => {
    const settings = { output: [1], constants: { n: 2 ** 22 }, loopMaxIterations: 2 ** 23 };
    const run = new Class({ mode: 'webasm' }).createKernel(kernel, settings);
    return () => run(...values);
  });
}

const JOBS = {
  'heat on 1024², a loop of calls over createPipeline': () => loopAndPipeline(1024, 256),
  'heat on 256², a loop of calls over createPipeline': () => loopAndPipeline(256, 2048),
  'heat on 32², a loop of calls over createPipeline': () => loopAndPipeline(32, 16384),
  '1024² cells of Array(4), over as many numbers': () => cellsAndNumbers([1024, 1024]),
  'a list of 2^20 cells of Array(4), over as many numbers': () => cellsAndNumbers([2 ** 20]),
  'one cell that adds up an array, over webasm': () =>
    againstWebasm(
      function (values) {
        let sum = 0;
        for (let i = 0; i < this.constants.n; i++) sum += values[i];
        return sum;
      },
      noise(2 ** 22, 3),
    ),
  'one cell that iterates a map, over webasm': () =>
    againstWebasm(function (rate) {
      let x = 0.3 + this.thread.x;
      for (let i = 0; i < this.constants.n; i++) x = rate * x * (1 - x);
      return x;
    }, 2.9),
  'one cell that follows links, over webasm': () =>
    againstWebasm(
      function (links) {
        let at = this.thread.x;
        let best = 0;
        for (let i = 0; i < this.constants.n; i++) {
          at = links[at];
          if (at > best) best = at;
        }
        return best;
      },
      Float32Array.from({ length: 4096 }, (_, i) => (5 * i + 1) % 4096),
    ),
};

async function main(wanted) {
  console.log('| | first, ms | second, ms | ratio |\n|---|--:|--:|--:|');
  for (const [name, make] of Object.entries(JOBS)) {
    if (wanted.length > 0 && !wanted.some((part) => name.includes(part))) continue;
    const [first, second] = make();
    check(name, await first(), await second(), { tolerance: 1e-3 });
    const times = [Infinity, Infinity];
    // In turn and twice, since the first would otherwise pay for the check's garbage.
    for (const i of [0, 1, 0, 1]) times[i] = Math.min(times[i], await time([first, second][i]));
    const figures = [...times, times[0] / times[1]].map((figure) => Number(figure.toPrecision(3)));
    console.log(`| ${[name, ...figures].join(' | ')} |`);
  }
}

main(process.argv.slice(2));
