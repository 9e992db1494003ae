// Conversions between kinds of value, and between precisions.

import { roundQuotient } from './arithmetic';
import { load } from './arrays';
import { I32, magnitude, SAFE, within } from './range';
import { asNumber, bool, constantOf, doubleOf, integer, isInt, isUndefined } from './value';
import {
  F32_WHOLES,
  literal,
  needsDouble,
  real,
  sizeOf,
  unroundedOf,
  vector,
  whole,
} from './value';
import type { Bool, Numeric, Value, Whole } from './value';

export function toNumber(value: Value): Numeric {
  return asNumber(load(value));
}

export function toBool(value: Value): Bool {
  if (value.kind === 'bool') return value;
  if (isUndefined(value)) return { ...bool('false'), known: false };
  const number = toNumber(value);
  const constant = constantOf(number);
  if (constant !== undefined) return bool(String(Boolean(constant)));
  return bool(isInt(number) ? `(${number.int} != 0)` : `(abs(${number.real}) > 0)`); // NaN is false
}

function withoutQuotient(value: Value, rounding: 'floor' | 'trunc'): Numeric {
  const number = toNumber(value);
  return number.kind === 'real' && number.quotient
    ? roundQuotient(rounding, ...number.quotient)
    : number;
}

/** JavaScript's `value | 0`: the low 32 bits of the whole part, and 0 for NaN and the infinities. */
export function toInt32(value: Value): Whole {
  const number = withoutQuotient(value, 'trunc');
  const constant = constantOf(number);
  if (constant !== undefined) return integer(constant | 0);
  if (isInt(number)) return number.signedZero ? whole(number.int, number.range) : number;
  if (number.kind === 'whole' && within(number.range, SAFE)) return whole(number.int, I32);
  if (number.kind === 'whole' || number.double)
    return whole(`int32_of_f64(${unroundedOf(number)})`, I32);
  if (sizeOf(number) < F32_WHOLES) return whole(`i32(${number.real})`, I32);
  const { real: code, unrounded } = number;
  return whole(unrounded ? `long_int32(${code}, ${unrounded})` : `int32_of_real(${code})`, I32);
}

/** Drops the fraction. Numbers beyond an i32 saturate, which costs less than toInt32. */
export function truncate(value: Value): Whole {
  const number = withoutQuotient(value, 'trunc');
  const constant = constantOf(number);
  if (constant !== undefined) return integer(Math.min(Math.max(constant, I32.low), I32.high) | 0);
  if (isInt(number)) return toInt32(number);
  return whole(`i32(${needsDouble(number) ? doubleOf(number) : number.real})`, I32);
}

/** An index, which need only be right once it is clamped to an array. */
export function toIndex(value: Value): Whole {
  const number = withoutQuotient(value, 'floor');
  // Nothing bounds an offset that a loop keeps adding to, but it takes 2^31 to make it wrap.
  const isUnbounded = number.kind === 'whole' && !Number.isFinite(magnitude(number.range));
  return isUnbounded ? whole(number.int, I32) : truncate(number);
}

/** The constant as an f32, written with no more digits than that needs. */
function singleLiteral(value: number): Numeric {
  const constant = Math.fround(value);
  const result = literal(constant);
  if (result.kind === 'whole' || !Number.isFinite(constant) || constant === 0) return result;
  let digits = 1;
  while (Math.fround(Number(constant.toPrecision(digits))) !== constant) digits++;
  const shortest = Number(constant.toPrecision(digits));
  // The largest f32 is shortest as a number that is larger still.
  return Math.abs(shortest) > 2 ** 127 ? result : { ...result, real: literal(shortest).real };
}

/** `Math.fround` */
export function toFloat32(value: Numeric): Numeric {
  const constant = constantOf(value);
  if (constant !== undefined) return literal(Math.fround(constant));
  if (value.kind === 'whole' && !needsDouble(value)) return value;
  return real(`real(f32(${value.real}))`);
}

/** The code to store in an f32. */
export function toFloat32Code(value: Value): string {
  const number = toNumber(value);
  const constant = constantOf(number);
  return `f32(${(constant === undefined ? number : singleLiteral(constant)).real})`;
}

/** The value where `real` is f32: constants are rounded, and whole numbers do not pay for -0. */
export function toSingle(value: Value): Value {
  if (value.kind === 'vector') return { ...value, ...vector(value.items.map(toSingle)) };
  if (value.kind === 'real' && value.constant !== undefined) {
    const single = singleLiteral(value.constant);
    // A quotient that only rounding made whole must still round down as it did.
    const { quotient } = value;
    return quotient && single.kind === 'whole'
      ? { ...real(`real(${single.real})`), quotient }
      : single;
  }
  if (value.kind !== 'whole' || !value.signedZero) return value;
  const plain = { ...whole(value.int, value.range, value.double), offsets: value.offsets };
  return value.signedZero === 'negated' ? { ...plain, real: value.real } : plain;
}
