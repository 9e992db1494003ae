// JavaScript's bitwise operators, on operands that are 32-bit integers already.

import { isPower } from './multiples';
import { corners, hull, I32, span, U32, within } from './range';
import { constantOf, integer, whole, type Whole } from './value';

export function unsigned(value: Whole): string {
  const constant = constantOf(value);
  return `u32(${constant === undefined ? value.int : constant >>> 0})`;
}

export function shift(operator: string, a: Whole, count: Whole): Whole {
  const fixed = constantOf(count);
  if (fixed !== undefined) count = integer(fixed & 31);
  const counts = within(count.range, span(0, 31)) ? count.range : span(0, 31);
  const right = (x: number, bits: number) => Math.floor(x / 2 ** bits);
  if (operator === '>>>' && a.range.low < 0) {
    const code = `(${unsigned(a)} >> ${unsigned(count)})`;
    const values = a.range.high < 0 ? span(a.range.low >>> 0, a.range.high >>> 0) : U32;
    return whole(`i32${code}`, corners(values, counts, right));
  }
  if (operator !== '<<') {
    const range = corners(a.range, counts, right);
    return {
      ...whole(`(${a.int} >> ${count.int})`, range),
      isPower: (isPower(a) && range.low > 0) || undefined,
    };
  }
  const range = corners(a.range, counts, (x, bits) => x * 2 ** bits);
  const code = `(${a.int} << ${count.int})`;
  if (range.low === range.high) return integer(range.low | 0);
  return within(range, I32)
    ? { ...whole(code, range), isPower: isPower(a) || undefined }
    : whole(code, I32);
}

export const BITWISE: Record<string, (x: number, y: number) => number> = {
  '&': (x, y) => x & y,
  '|': (x, y) => x | y,
  '^': (x, y) => x ^ y,
};

export function bitwise(operator: string, a: Whole, b: Whole): Whole {
  const [x, y] = [constantOf(a), constantOf(b)];
  if (x !== undefined && y !== undefined) return integer(BITWISE[operator](x, y));
  if (y === 0 && operator !== '&') return a;
  const code = `(${a.int} ${operator} ${b.int})`;
  const masks = [a, b].filter((side) => side.range.low >= 0).map((side) => side.range.high);
  if (operator === '&' && masks.length > 0) return whole(code, span(0, Math.min(...masks)));
  const { low, high } = hull(a.range, b.range);
  const limit = 2 ** (32 - Math.clz32(Math.max(high, ~low, 0)));
  return whole(code, span(low < 0 ? -limit : 0, limit - 1));
}
