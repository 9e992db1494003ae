// The arithmetic of blocks and butterflies: `block / 2`, `Math.floor(x / block) * block` and the
// like. Ranges alone would take these for fractions, or for numbers too large for an i32.

import { narrow, span, type Range } from './range';
import { constantOf, isInt, isPowerOfTwo, whole, type Whole } from './value';

export function isPower(value: Whole): boolean {
  return isInt(value) && (value.isPower ?? isPowerOfTwo(constantOf(value) ?? 0));
}

function isNatural(value: Whole): boolean {
  return isInt(value) && value.range.low >= 0;
}

/** `a / b`, if that is sure to be a power of two. */
export function quotientOfPowers(a: Whole, b: Whole): Whole | undefined {
  if (!isPower(a) || !isPower(b) || a.range.low < b.range.high) return undefined;
  const range = span(a.range.low / b.range.high, a.range.high / b.range.low);
  return { ...whole(`(${a.int} / ${b.int})`, range), isPower: true };
}

/** `quotient` is `Math.floor(a / b)`. */
export function asQuotient(quotient: Whole, a: Whole, b: Whole): Whole {
  if (!isNatural(a) || !isNatural(b)) return quotient;
  return { ...quotient, division: { dividend: a, divisor: b, isUndone: false } };
}

/** The division that `a * b` undoes, if there is one. */
function undoing(a: Whole, b: Whole): Whole['division'] {
  const { division } = a;
  return division?.divisor.int === b.int && !division.isUndone && isInt(b)
    ? { ...division, isUndone: true }
    : undefined;
}

/** What is known of `a * b` or `a - b` beyond `range`, which follows from those of its operands. */
export function refine(
  operator: string,
  a: Whole,
  b: Whole,
  range: Range,
): Pick<Whole, 'range' | 'division' | 'isPower'> {
  if (operator === '*') {
    const division = undoing(a, b) ?? undoing(b, a);
    if (division) return { range: narrow(range, span(0, division.dividend.range.high)), division };
    return { range, isPower: (isPower(a) && isPower(b)) || undefined };
  }
  const { division } = b;
  const isRemainder =
    operator === '-' && division?.isUndone && division.dividend.int === a.int && isInt(a);
  return { range: isRemainder ? narrow(range, span(0, division.divisor.range.high - 1)) : range };
}
