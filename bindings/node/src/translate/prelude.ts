// What a translated kernel starts with: the type `real`, and functions for where JavaScript and the
// Lockstep language differ.

import { F32_WHOLES } from './value';
import { wordsOf } from './writer';

export interface Precision {
  /** Whether to compute in f64, as gpu.js's cpu mode does. */
  doubles: boolean;
  /** Whether the device has f64. Without it, a whole number that needs one stops the run. */
  hasDoubles: boolean;
  /** Whether long sums are f64s though `real` is not. */
  widensSums: boolean;
}

/** A statement for a device without f64, where the code may have been rounded. */
export function requireExact(code: string): string {
  const message =
    'a whole number has reached 2^24, and keeping it exact needs a GPU with 64-bit floats';
  return `assert !(abs(${code}) >= ${F32_WHOLES}.0), "${message}";`;
}

// Both take the value modulo 2^32. An infinity becomes NaN on the way, which casts to 0.
const INT32_OF_F64 = `(v: f64) -> i32 {
    let t = trunc(v);
    return i32(u32(t - 4294967296.0 * floor(t * ${2 ** -32})));
}`;

const INT32_OF_F32 = `(v: f32) -> i32 {
    let r = v - 4294967296.0 * round(v * ${2 ** -32});
    return r == 2147483648.0 ? -2147483648 : i32(r);
}`;

const INT32_IF_EXACT = `(v: f32) -> i32 {
    ${requireExact('v')}
    return i32(v);
}`;

// These two use f64 only where the f32 may have lost digits. `rem` costs enough to stay in a branch.
const LONG_INT32 = `(v: real, unrounded: f64) -> i32 {
    var bits = i32(v);
    if abs(v) >= ${F32_WHOLES}.0 {
        bits = int32_of_f64(rem(unrounded, 4294967296.0));
    }
    return bits;
}`;

const LONG_REMAINDER = `(a: real, b: real, unrounded_a: f64, unrounded_b: f64) -> real {
    var r = rem(a, b);
    if abs(a) >= ${F32_WHOLES}.0 {
        r = real(rem(unrounded_a, unrounded_b));
    }
    return r;
}`;

/** Exact for whole numbers within SAFE, and much faster than `rem`. */
const WHOLE_REMAINDER = `(a: f64, b: f64) -> f64 {
    return a - b * trunc(a / b);
}`;

const DOUBLE_REMAINDER = `(a: f64, b: f64) -> f64 {
    return rem(a, b);
}`;

const REMAINDER_IF_EXACT = `(a: f32, b: f32) -> f32 {
    ${requireExact('a')}
    return rem(a, b);
}`;

/** In JavaScript, 1 and -1 to the power of NaN or an infinity are NaN. */
const POWER = `(base: real, exponent: real) -> real {
    return pow(base, exponent) * (abs(base) == 1 ? exponent * 0 + 1 : 1);
}`;

/** The whole source: the given declarations, after those that they need. */
export function withPrelude(parts: string[], { doubles, hasDoubles }: Precision): string {
  // A function comes before those that it calls.
  const functions = Object.entries({
    long_int32: LONG_INT32,
    long_remainder: LONG_REMAINDER,
    int32_of_f64: hasDoubles ? INT32_OF_F64 : INT32_IF_EXACT,
    int32_of_real: doubles ? INT32_OF_F64 : INT32_OF_F32,
    power: POWER,
    whole_remainder: hasDoubles ? WHOLE_REMAINDER : REMAINDER_IF_EXACT,
    double_remainder: hasDoubles ? DOUBLE_REMAINDER : REMAINDER_IF_EXACT,
  });
  const words = wordsOf(parts);
  const needed: string[] = [];
  for (const [name, rest] of functions) {
    if (!words.has(name)) continue;
    needed.push(`fn ${name}${rest}`);
    for (const word of wordsOf([rest])) words.add(word);
  }
  const source = [`type real = ${doubles ? 'f64' : 'f32'};`, ...needed, ...parts].join('\n\n');
  return `${hasDoubles ? source : source.replace(/\bf64\b/g, 'f32')}\n`;
}
