// Runs the workloads, each in a process of its own, and prints a table.
//
//   main.js [--only plain,webasm,lockstep] [--save] [PART_OF_A_NAME]...
//
// --save puts the rows in bench/results/node.json, which `./dev bench --page` reads.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { WORKLOADS } = require('./measure');

const RESULTS = path.join(__dirname, '..', 'results', 'node.json');
const HEAD = [
  '| workload | plain JS, ms | webasm, ms | Lockstep, ms | vs webasm | vs plain JS |',
  '|---|--:|--:|--:|--:|--:|',
];

const shown = (value, unit = '') => (value > 0 ? `${Number(value.toPrecision(3))}${unit}` : '');

function line({ name, plain, webasm, lockstep }) {
  const ratios = [webasm / lockstep, plain / lockstep].map((ratio) => shown(ratio, '×'));
  return `| ${[name, shown(plain), shown(webasm), shown(lockstep), ...ratios].join(' | ')} |`;
}

function meanLine(rows) {
  const means = ['webasm', 'plain'].map((peer) => {
    const logs = rows.map((row) => Math.log(row[peer] / row.lockstep));
    return shown(Math.exp(logs.reduce((a, b) => a + b) / rows.length), '×');
  });
  return `| geometric mean | | | | ${means.join(' | ')} |`;
}

function measure(name, contenders) {
  const command = [require.resolve('./measure'), name, contenders];
  const stdio = ['ignore', 'pipe', 'inherit'];
  const row = JSON.parse(execFileSync(process.execPath, command, { stdio }));
  console.log(line(row));
  return row;
}

function save(rows) {
  const processor = `${os.cpus()[0].model}, ${os.availableParallelism()} threads`;
  const peer = `gpu.js ${require('gpu.js/package.json').version}`;
  const machine = `${processor}, Node.js ${process.versions.node}, ${peer}`;
  const saved = JSON.parse(fs.readFileSync(RESULTS, 'utf8'));
  const known = [...rows, ...(saved.machine === machine ? saved.rows : [])];
  const latest = Object.keys(WORKLOADS).flatMap(
    (name) => known.find((row) => row.name === name) ?? [],
  );
  fs.writeFileSync(RESULTS, `${JSON.stringify({ machine, rows: latest }, null, 1)}\n`);
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const { values: options, positionals: wanted } = parseArgs({
  options: { only: { type: 'string' }, save: { type: 'boolean' } },
  allowPositionals: true,
});
const names = Object.keys(WORKLOADS);
const unknown = wanted.find((part) => !names.some((name) => name.includes(part)));
if (unknown) refuse(`no workload is called "${unknown}". There are: ${names.join('; ')}`);
if (options.save && options.only) refuse('--save takes every contender');

console.log(HEAD.join('\n'));
const rows = names
  .filter(
    (name) =>
      wanted.length === 0 ||
      wanted.some((part) => (names.includes(part) ? name === part : name.includes(part))),
  )
  .map((name) => measure(name, options.only ?? 'plain,webasm,lockstep'));
console.log(meanLine(rows));
if (options.save) save(rows);
