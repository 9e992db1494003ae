// Arithmetic on numbers. Whole numbers have JavaScript's values in every mode: they are worked out
// in 32 bits where their ranges allow, and in f64 elsewhere. Other numbers are of the type `real`.

import { shift, unsigned } from './bitwise';
import { asQuotient, isPower, quotientOfPowers, refine } from './multiples';
import { corners, fits32Bits, holdsZero, I32, magnitude, SAFE, span, U32, within } from './range';
import type { Range } from './range';
import { constantOf, double, doubleOf, hasSignedZero, integer, isInt, literal } from './value';
import {
  F32_WHOLES,
  isPowerOfTwo,
  needsDouble,
  real,
  sizeOf,
  unroundedOf,
  whole,
  withSignedZero,
} from './value';
import type { Bound, Numeric, Real, Whole } from './value';

export const ARITHMETIC: Record<string, (x: number, y: number) => number> = {
  '+': (x, y) => x + y,
  '-': (x, y) => x - y,
  '*': (x, y) => x * y,
  '/': (x, y) => x / y,
  '%': (x, y) => x % y,
  '**': (x, y) => x ** y,
};

type Code = (...sides: string[]) => string;

/** Beyond SAFE, JavaScript rounds a product before it adds to it. Fast math would fuse a plain `*`. */
const roundedProduct: Code = (x, y) => `fma(${x}, ${y}, -0.0)`;

/**
 * Applies an operation that takes whole numbers to whole numbers, to operands that may be floats.
 * If a large whole number goes into it, as in `hash * 31 + bytes[i]`, the result also has an f64
 * code for `| 0` to use.
 */
export function applyToFloats(code: Code, ...operands: Numeric[]): Real {
  return inBothPrecisions(code, code, operands);
}

function inBothPrecisions(code: Code, doubleCode: Code, operands: Numeric[]): Real {
  const precise = doubleCode(...operands.map(unroundedOf));
  const isLarge = operands.some(needsDouble);
  if (isLarge && operands.every((side) => side.kind === 'whole' || needsDouble(side))) {
    return double(precise);
  }
  const result = real(code(...operands.map((side) => side.real)));
  const hasFraction = operands.some((side) => !Number.isInteger(constantOf(side) ?? 0));
  if (hasFraction) return isLarge ? { ...result, unrounded: precise } : result;
  const keepsDouble = isLarge || operands.some((side) => side.double);
  return keepsDouble ? { ...result, double: precise } : { ...result, unrounded: precise };
}

/** The same number, known to be no larger than `size`. */
export function withSize(value: Real, size: number): Real {
  if (!Number.isFinite(size)) return value;
  return { ...value, size, unrounded: size < F32_WHOLES ? undefined : value.unrounded };
}

/** A whole number that is worked out as an f64. */
export function wholeOfDouble(code: string, range: Range): Whole {
  return whole(`${within(range, I32) ? 'i32' : 'int32_of_f64'}(${code})`, range, code);
}

function mayBeNegative(value: Whole): boolean {
  return value.range.low < 0 || hasSignedZero(value);
}

function signedIf(mayBeMinusZero: boolean, value: Whole, code: string): Whole {
  return mayBeMinusZero && holdsZero(value.range) ? withSignedZero(value, code) : value;
}

function floorDivide(a: Whole, b: Whole): Whole {
  const range = corners(a.range, b.range, (x, y) => Math.floor(x / y));
  const code = `floor(${doubleOf(a)} / ${doubleOf(b)})`;
  if (isInt(a) && isInt(b)) return asQuotient(whole(`(${a.int} / ${b.int})`, range, code), a, b);
  if (!within(a.range, U32) || !within(b.range, U32)) return wholeOfDouble(code, range);
  return whole(`i32(${unsigned(a)} / ${unsigned(b)})`, range);
}

/** `Math.floor(a / b)`, `Math.ceil(a / b)` or `Math.trunc(a / b)`. */
export function roundQuotient(name: 'floor' | 'ceil' | 'trunc', a: Whole, b: Whole): Numeric {
  const code = (x: string, y: string) => `${name}(${x} / ${y})`;
  if (holdsZero(b.range) || !within(b.range, SAFE)) return applyToFloats(code, a, b);
  const precise = code(doubleOf(a), doubleOf(b));
  const minus = (x: Whole, y: Whole) => combineWholes('-', x, y);
  let result: Whole;
  if (name === 'floor' || (name === 'trunc' && a.range.low >= 0 && b.range.low > 0)) {
    result = floorDivide(a, b);
  } else if (!isInt(a) || !isInt(b)) {
    result = wholeOfDouble(
      precise,
      corners(a.range, b.range, (x, y) => Math[name](x / y)),
    );
  } else if (name === 'ceil') {
    result = minus(integer(0), floorDivide(minus(integer(0), a), b));
  } else {
    // Taking the remainder away moves a number towards zero.
    const multiple = whole(
      `(${a.int} - rem(${a.int}, ${b.int}))`,
      span(0, a.range.low, a.range.high),
    );
    result = floorDivide(multiple, b);
  }
  const isSigned = b.range.low < 0 || (name === 'floor' ? hasSignedZero(a) : mayBeNegative(a));
  return signedIf(isSigned, result, precise);
}

function divide(a: Numeric, b: Numeric): Numeric {
  const exact = a.kind === 'whole' && b.kind === 'whole' && quotientOfPowers(a, b);
  if (exact) return exact;
  const least = b.kind === 'whole' ? Math.max(b.range.low, -b.range.high, 0) : b.constant;
  const result = withSize(real(`(${a.real} / ${b.real})`), sizeOf(a) / Math.abs(least ?? 0));
  return a.kind === 'whole' && b.kind === 'whole' ? { ...result, quotient: [a, b] } : result;
}

function wholeRemainder(a: Whole, b: Whole): Whole {
  const limit = magnitude(b.range) - 1;
  const range = span(
    0,
    Math.max(Math.min(a.range.low, 0), -limit),
    Math.max(Math.min(a.range.high, limit), 0),
  );
  if (a.range.low >= 0 && b.range.low > 0) {
    if (isInt(a) && isInt(b)) return whole(`(${a.int} % ${b.int})`, range);
    if (isPower(b) && within(a.range, SAFE)) return whole(`(${a.int} & (${b.int} - 1))`, range);
    if ([a, b].every((side) => fits32Bits(side.range))) {
      return whole(`i32(${unsigned(a)} % ${unsigned(b)})`, range);
    }
  }
  if (isInt(a) && isInt(b)) return whole(`rem(${a.int}, ${b.int})`, range);
  const name = within(a.range, SAFE) ? 'whole_remainder' : 'double_remainder';
  return wholeOfDouble(`${name}(${doubleOf(a)}, ${doubleOf(b)})`, range);
}

function remainder(a: Numeric, b: Numeric): Numeric {
  if (a.kind === 'whole' && b.kind === 'whole' && !holdsZero(b.range)) {
    return signedIf(mayBeNegative(a), wholeRemainder(a, b), `rem(${doubleOf(a)}, ${doubleOf(b)})`);
  }
  // A remainder is made of the low digits, which are those that an f32 loses.
  const result = applyToFloats((x, y) => `rem(${x}, ${y})`, a, b);
  if (result.double) return double(`double_remainder(${unroundedOf(a)}, ${unroundedOf(b)})`);
  const mayBeRounded = a.kind === 'real' && a.unrounded && result.unrounded;
  const operands = [a.real, b.real, unroundedOf(a), unroundedOf(b)];
  const code = mayBeRounded ? `long_remainder(${operands.join(', ')})` : result.real;
  return withSize(real(code), Math.min(sizeOf(a), sizeOf(b)));
}

function power(base: Numeric, exponent: Numeric): Numeric {
  const [fixedBase, times] = [constantOf(base), constantOf(exponent)];
  if (times === 2 || times === 3) {
    return arithmetic('*', times === 2 ? base : power(base, integer(2)), base);
  }
  if (fixedBase === 2 && isInt(exponent) && within(exponent.range, span(0, 30))) {
    return shift('<<', integer(1), exponent);
  }
  const isFinite = isInt(exponent) || Number.isFinite(times);
  const name = isFinite || Math.abs(fixedBase ?? 1) !== 1 ? 'pow' : 'power';
  const result = real(`${name}(${base.real}, ${exponent.real})`);
  if (base.kind === 'real' || exponent.kind === 'real' || name !== 'pow') return result;
  const unrounded = `pow(${doubleOf(base)}, ${doubleOf(exponent)})`;
  const size =
    exponent.range.low >= 0 ? Math.max(sizeOf(base), 1) ** exponent.range.high : Infinity;
  return withSize({ ...result, unrounded }, size);
}

function mayGiveMinusZero(operator: string, a: Whole, b: Whole): boolean {
  if (operator === '+') return hasSignedZero(a) && hasSignedZero(b);
  if (operator === '-') return hasSignedZero(a);
  const gives = (zero: Whole, other: Whole) =>
    hasSignedZero(zero) || (holdsZero(zero.range) && other.range.low < 0);
  return gives(a, b) || gives(b, a);
}

/** `+`, `-` or `*`. */
function combineWholes(operator: string, a: Whole, b: Whole): Whole {
  const { range, ...facts } = refine(
    operator,
    a,
    b,
    corners(a.range, b.range, ARITHMETIC[operator]),
  );
  const [x, y] = [doubleOf(a), doubleOf(b)];
  const code =
    operator === '*' && !within(range, SAFE) ? roundedProduct(x, y) : `(${x} ${operator} ${y})`;
  const wasRounded = [a, b].some((side) => !within(side.range, SAFE)) && within(range, SAFE);
  const result = wasRounded
    ? wholeOfDouble(code, range)
    : whole(`(${a.int} ${operator} ${b.int})`, range, code);
  return signedIf(mayGiveMinusZero(operator, a, b), { ...result, ...facts }, code);
}

/** What is known of `from + amount`, or with a `sign` of -1 of `from - amount`. */
function offsetsOf(from: Numeric, amount: Numeric, sign = 1): Bound[] {
  if (amount.kind === 'real' && !amount.isIntegral) return [];
  const amounts = amount.kind === 'whole' ? amount.range : span(-Infinity, Infinity);
  return (from.offsets ?? []).map(({ variable, range }) => ({
    variable,
    range: corners(range, amounts, (x, y) => x + sign * y),
  }));
}

/** A constant. What whole numbers gave stays whole, even -0 and where an f64 has rounded it. */
export function folded(value: number, operands: Numeric[]): Numeric {
  const isWhole = operands.every(({ kind }) => kind === 'whole');
  if (!isWhole || !Number.isInteger(value) || Math.abs(value) > 2 ** 127) return literal(value);
  if (!Object.is(value, -0)) return integer(value);
  const isVariable = operands.some(({ offsets }) => offsets?.length);
  return isVariable ? withSignedZero(integer(0), doubleOf(literal(-0))) : literal(-0);
}

/** `a * 0.5` is `a / 2`, and likewise for any power of two. */
function scaled(a: Numeric, factor: Numeric): Numeric | undefined {
  const divisor = 1 / (constantOf(factor) ?? NaN);
  if (a.kind !== 'whole' || needsDouble(a) || !isPowerOfTwo(divisor)) return undefined;
  const result = divide(a, integer(divisor));
  return result.kind === 'real' ? { ...result, real: `(${a.real} * ${factor.real})` } : result;
}

function compute(operator: string, a: Numeric, b: Numeric): Numeric {
  const [x, y] = [constantOf(a), constantOf(b)];
  if (x !== undefined && y !== undefined) {
    const result = folded(ARITHMETIC[operator](x, y), [a, b]);
    const isQuotient = operator === '/' && result.kind === 'real';
    return isQuotient && a.kind === 'whole' && b.kind === 'whole'
      ? { ...result, quotient: [a, b] }
      : result;
  }
  if (operator === '/') return divide(a, b);
  if (operator === '%') return remainder(a, b);
  if (operator === '**') return power(a, b);
  if (a.kind === 'whole' && b.kind === 'whole') return combineWholes(operator, a, b);
  const fraction = operator === '*' && (scaled(a, b) ?? scaled(b, a));
  if (fraction) return fraction;
  const size = operator === '*' ? sizeOf(a) * sizeOf(b) : sizeOf(a) + sizeOf(b);
  const code = (left: string, right: string) => `(${left} ${operator} ${right})`;
  const result = withSize(
    inBothPrecisions(code, operator === '*' ? roundedProduct : code, [a, b]),
    size,
  );
  // A loop's counter moves by a fraction too, however large it has grown.
  const isCounted =
    operator !== '*' && [a, b].some((side) => side.offsets?.length && needsDouble(side));
  return isCounted
    ? { ...result, double: result.double ?? code(doubleOf(a), doubleOf(b)) }
    : result;
}

export function arithmetic(operator: string, a: Numeric, b: Numeric): Numeric {
  const result = compute(operator, a, b);
  if (operator === '+') return { ...result, offsets: [...offsetsOf(a, b), ...offsetsOf(b, a)] };
  return operator === '-' ? { ...result, offsets: offsetsOf(a, b, -1) } : result;
}

export function negate(value: Numeric): Numeric {
  const constant = constantOf(value);
  if (constant !== undefined) return folded(-constant, [value]);
  if (value.kind === 'real')
    return withSize(
      applyToFloats((x) => `(-${x})`, value),
      sizeOf(value),
    );
  const code = `(-${doubleOf(value)})`;
  const result = whole(`(-${value.int})`, span(-value.range.high, -value.range.low), code);
  if (!holdsZero(value.range)) return result;
  return { ...withSignedZero(result, code), real: `(-${value.real})`, signedZero: 'negated' };
}
