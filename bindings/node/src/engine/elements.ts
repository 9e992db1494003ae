// Checks that an array's elements fit the type that they are passed as.

import { ARRAY_TYPES, type ScalarType } from './types';
import { HALF_OVERFLOW } from './halves';

/** The least value of each integer type, and the first above its greatest. */
const LIMITS: Partial<Record<ScalarType, [number, number]>> = {
  bool: [0, 2],
  i8: [-(2 ** 7), 2 ** 7],
  i16: [-(2 ** 15), 2 ** 15],
  u16: [0, 2 ** 16],
  u64: [0, 2 ** 64],
  u8: [0, 2 ** 8],
  i32: [-(2 ** 31), 2 ** 31],
  u32: [0, 2 ** 32],
  i64: [-(2 ** 63), 2 ** 63],
};

/** A float may be rounded, but not to an infinity. */
function fits(element: unknown, type: ScalarType): boolean {
  if (typeof element === 'boolean') return true;
  if (typeof element !== 'number' && typeof element !== 'bigint') return false;
  const limits = LIMITS[type];
  if (limits) {
    const isWhole = typeof element === 'bigint' || Number.isInteger(element);
    return isWhole && element >= limits[0] && element < limits[1];
  }
  if (typeof element === 'number' && !Number.isFinite(element)) return true;
  if (type === 'f16') return Math.abs(Number(element)) < HALF_OVERFLOW;
  return Number.isFinite(type === 'f32' ? Math.fround(Number(element)) : Number(element));
}

/** Throws unless all of `row` fits. It is row number `position` of an array of this shape. */
export function checkElements(
  row: ArrayLike<unknown>,
  type: ScalarType,
  name: string,
  shape: number[],
  position: number,
): void {
  if (type !== 'bool' && type !== 'f16' && row instanceof ARRAY_TYPES[type]) return;
  for (let i = 0; i < row.length; i++) {
    const element = row[i];
    if (fits(element, type)) continue;
    const indices = [i];
    for (const extent of shape.slice(0, -1).reverse()) {
      indices.unshift(position % extent);
      position = Math.floor(position / extent);
    }
    const isNumber = typeof element === 'number' || typeof element === 'bigint';
    const shown = typeof element === 'string' ? JSON.stringify(element) : String(element);
    throw new (isNumber ? RangeError : TypeError)(
      `${name} has ${shown} at [${indices.join('][')}], which ${type} cannot hold`,
    );
  }
}
