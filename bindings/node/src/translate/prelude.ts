// What a translated kernel starts with: the type `real`, and functions for where JavaScript and the
// Lockstep language differ.

import { wordsOf } from './writer';

// Both take the value modulo 2^32. An infinity becomes NaN on the way, which casts to 0.
const INT32_OF_F64 = `(v: f64) -> i32 {
    let t = trunc(v);
    return i32(u32(t - 4294967296.0 * floor(t * ${2 ** -32})));
}`;

const INT32_OF_F32 = `(v: f32) -> i32 {
    let r = v - 4294967296.0 * round(v * ${2 ** -32});
    return r == 2147483648.0 ? -2147483648 : i32(r);
}`;

/** Exact for whole numbers within SAFE, and much faster than `rem`. */
const WHOLE_REMAINDER = `(a: f64, b: f64) -> f64 {
    return a - b * trunc(a / b);
}`;

/** In JavaScript, 1 and -1 to the power of NaN or an infinity are NaN. */
const POWER = `(base: real, exponent: real) -> real {
    return pow(base, exponent) * (abs(base) == 1 ? exponent * 0 + 1 : 1);
}`;

/** The declarations that the given code needs. */
export function preludeFor(code: string[], doubles: boolean): string[] {
  const words = wordsOf(code);
  const functions = Object.entries({
    int32_of_f64: INT32_OF_F64,
    int32_of_real: doubles ? INT32_OF_F64 : INT32_OF_F32,
    power: POWER,
    whole_remainder: WHOLE_REMAINDER,
  });
  return [
    `type real = ${doubles ? 'f64' : 'f32'};`,
    ...functions.filter(([name]) => words.has(name)).map(([name, rest]) => `fn ${name}${rest}`),
  ];
}
