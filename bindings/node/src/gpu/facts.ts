// What a kernel's code may assume about a number, given the values seen so far. Facts only ever
// widen, and in big steps, so that a kernel settles on one translation whatever it is passed.

import type { NumberFact } from '../translate/inputs';
import { hull, I32, magnitude, span, within, type Range } from '../translate/range';
import { isPowerOfTwo, isWholeNumber } from '../translate/value';

/** Never a single value, which the translator would write into the code. */
function rangeAround(value: number): Range {
  const power = 2 ** Math.floor(Math.log2(Math.abs(value)));
  if (value === 0) return span(0, 1);
  if (value < 0) return span(-2 * power, -power);
  return span(power, power === 1 ? 2 : 2 * power - 1);
}

/** Whether an f32 would lose part of the whole part of this number. */
function isTooLongForFloat(value: number): boolean {
  const size = Math.abs(value);
  return size > 2 ** 24 && size <= 2 ** 53 && Math.fround(value) !== value;
}

export function admits(fact: NumberFact | undefined, value: number): boolean {
  if (fact?.kind === 'whole') {
    const isInRange = fact.range.low <= value && value <= fact.range.high;
    return isInRange && (fact.isPower ? isPowerOfTwo(value) : isWholeNumber(value));
  }
  if (fact?.kind === 'real') return !isTooLongForFloat(value);
  return fact?.kind === 'constant' ? Object.is(fact.value, value) : fact !== undefined;
}

/**
 * A kernel's constant is written into its code until it is seen to change. An argument, such as the
 * block of an FFT, is taken for a power of two until it is seen not to be.
 */
export function widen(
  fact: NumberFact | undefined,
  value: number,
  isConstant: boolean,
  isArgument = false,
): NumberFact {
  if (!fact && isConstant) return { kind: 'constant', value };
  if (fact?.kind === 'constant') fact = widen(undefined, fact.value, false);
  if (!isWholeNumber(value) || (fact && fact.kind !== 'whole')) {
    const wasLarge = fact?.kind === 'whole' && magnitude(fact.range) > 2 ** 24;
    return {
      kind: wasLarge || fact?.kind === 'double' || isTooLongForFloat(value) ? 'double' : 'real',
    };
  }
  if (isArgument && isPowerOfTwo(value) && (!fact || fact.isPower)) {
    const range = hull(span(value), fact?.range ?? span(value < 2 ** 30 ? 2 * value : value / 2));
    return { kind: 'whole', range, isPower: true };
  }
  let range = rangeAround(value);
  if (within(span(value), I32)) range = span(Math.max(range.low, I32.low), range.high);
  return { kind: 'whole', range: fact ? hull(fact.range, range) : range };
}
