// Runs the cases on standard input, as print_cases.c writes them, and prints each run's report.
//
//   replay.mjs MODULE [--unshared] [--near]
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { log } from 'node:console';
import { argv, stdin } from 'node:process';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';

const ROWS = {
  f32: Float32Array,
  f64: Float64Array,
  c64: Float32Array,
  c128: Float64Array,
  i8: Int8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  bool: Uint8Array,
  f16: Uint16Array,
};

function fromHalf(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

function elementsOf({ type, hex }) {
  const data = new ROWS[type](Uint8Array.from(Buffer.from(hex, 'hex')).buffer);
  if (type === 'bool') return data.map(Boolean);
  return type === 'f16' ? Float32Array.from(data, fromHalf) : data;
}

function toValue(view) {
  const data = elementsOf(view);
  if (view.shape.length) return { data, shape: view.shape };
  return data.length > 1 ? [...data] : data[0];
}

/** Any NaN is like any other. With `--near`, floats may be a few units in the last place apart. */
function isSame(actual, expected, type) {
  if (Object.is(typeof actual === 'boolean' ? Number(actual) : actual, expected)) return true;
  const unit = { f32: 2 ** -23, c64: 2 ** -23, f64: 2 ** -52, c128: 2 ** -52 }[type];
  const size = unit && Math.max(Math.abs(expected), 1);
  return argv.includes('--near') && unit && Math.abs(actual - expected) <= 8 * unit * size;
}

function checkResult(label, result, view) {
  const actual = [result]
    .flat(Infinity)
    .flatMap((row) => (ArrayBuffer.isView(row) ? [...row] : row));
  const expected = elementsOf(view);
  assert.equal(actual.length, expected.length, label);
  const at = expected.findIndex((element, i) => !isSame(actual[i], element, view.type));
  assert.equal(at, -1, `${label} has ${actual[at]} at ${at}, not ${expected[at]}`);
}

async function replay(program, { line, plan, status, message, values, results }) {
  const given = Object.entries(values).map(([name, view]) => [name, toValue(view)]);
  const running = program.runAsync(plan, Object.fromEntries(given));
  if (status !== 'ok') {
    // JavaScript refuses some arguments itself.
    return assert.rejects(running, status === 'run error' ? { status, message } : Error);
  }
  const actual = await running;
  for (const [name, view] of Object.entries(results)) {
    checkResult(`line ${line}: ${plan}'s ${name}`, actual[name], view);
  }
  log(JSON.stringify(program.report));
}

if (argv.includes('--unshared')) delete globalThis.SharedArrayBuffer;
const { default: load } = await import(pathToFileURL(argv[2]));
const program = await load({ onPrint() {} });
const faults = [];
for (const line of (await text(stdin)).split('\n').filter(Boolean)) {
  await replay(program, JSON.parse(line)).catch((fault) => faults.push(fault.message));
}
assert.deepEqual(faults, []);
