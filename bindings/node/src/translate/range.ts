// Intervals of whole numbers. They show where i32 arithmetic cannot overflow.

/** Both ends are included, and either may be infinite. */
export interface Range {
  readonly low: number;
  readonly high: number;
}

export const I32: Range = { low: -(2 ** 31), high: 2 ** 31 - 1 };
export const U32: Range = { low: 0, high: 2 ** 32 - 1 };
/** The whole numbers that an f64 holds without gaps. */
export const SAFE: Range = { low: Number.MIN_SAFE_INTEGER, high: Number.MAX_SAFE_INTEGER };

/** The smallest range that holds all the values. */
export function span(...values: number[]): Range {
  return { low: Math.min(...values), high: Math.max(...values) };
}

export function hull(a: Range, b: Range): Range {
  return span(a.low, a.high, b.low, b.high);
}

export function within(inner: Range, outer: Range): boolean {
  return outer.low <= inner.low && inner.high <= outer.high;
}

export function fits32Bits(range: Range): boolean {
  return within(range, I32) || within(range, U32);
}

export function holdsZero(range: Range): boolean {
  return range.low <= 0 && range.high >= 0;
}

/** What `a` and `b` share, or `a` if that is nothing, as in code that is never reached. */
export function narrow(a: Range, b: Range): Range {
  const both = { low: Math.max(a.low, b.low), high: Math.min(a.high, b.high) };
  return both.low <= both.high ? both : a;
}

export function magnitude(range: Range): number {
  return Math.max(-range.low, range.high);
}

/** The range of an operation that is monotonic in each operand. Zero times infinity is zero. */
export function corners(a: Range, b: Range, operate: (x: number, y: number) => number): Range {
  const ends = [a.low, a.high].flatMap((x) => [operate(x, b.low), operate(x, b.high)]);
  return span(...ends.map((end) => end || 0));
}
