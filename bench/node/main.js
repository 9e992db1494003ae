// Runs the workloads, each in a process of its own, and prints a table.
//
//   main.js [--only plain,webasm,lockstep] [--keep FILE] [PART_OF_A_NAME]...
//
// With --keep, rows are merged into a JSON file, so that a long run can be made in slices.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { parseArgs } = require('node:util');
const { WORKLOADS } = require('./measure');

const { values: options, positionals: wanted } = parseArgs({
  options: { only: { type: 'string', default: 'plain,webasm,lockstep' }, keep: { type: 'string' } },
  allowPositionals: true,
});

const shown = (value, unit = '') => (value > 0 ? `${Number(value.toPrecision(3))}${unit}` : '');

function line({ name, plain, webasm, lockstep }) {
  const ratios = [webasm / lockstep, plain / lockstep].map((ratio) => shown(ratio, '×'));
  return `| ${[name, shown(plain), shown(webasm), shown(lockstep), ...ratios].join(' | ')} |`;
}

function geometricMean(rows, peer) {
  const logs = rows.map((row) => Math.log(row[peer] / row.lockstep));
  return shown(Math.exp(logs.reduce((a, b) => a + b) / rows.length), '×');
}

const names = Object.keys(WORKLOADS);
const unknown = wanted.find((part) => !names.some((name) => name.includes(part)));
if (unknown) {
  console.error(`no workload is called "${unknown}". There are: ${names.join('; ')}`);
  process.exit(2);
}

const kept =
  options.keep && fs.existsSync(options.keep) ? JSON.parse(fs.readFileSync(options.keep)) : {};
console.log('| workload | plain JS, ms | webasm, ms | Lockstep, ms | vs webasm | vs plain JS |');
console.log('|---|--:|--:|--:|--:|--:|');
for (const name of names) {
  if (wanted.length === 0 || wanted.some((part) => name.includes(part))) {
    const command = [require.resolve('./measure'), name, options.only];
    kept[name] = JSON.parse(
      execFileSync(process.execPath, command, { stdio: ['ignore', 'pipe', 'inherit'] }),
    );
    if (options.keep) fs.writeFileSync(options.keep, JSON.stringify(kept));
  }
  if (kept[name]) console.log(line(kept[name]));
}
const rows = Object.values(kept);
console.log(
  `| geometric mean | | | | ${geometricMean(rows, 'webasm')} | ${geometricMean(rows, 'plain')} |`,
);
