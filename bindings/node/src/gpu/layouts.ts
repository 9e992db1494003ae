// The part of gpu.js's `utils` that sizes flat RGBA storage, and nests what is read from it.

import { countOf } from '../engine/arrays';
import type { NumberArray } from './types';

type Erect = (flat: Float32Array, ...extents: number[]) => NumberArray;

/** Makes the row of `width` cells whose first is cell number `start`. */
type Row = (flat: Float32Array, start: number, width: number) => NumberArray;

const dense: Row = (flat, start, width) => flat.subarray(start, start + width);

const firstOfFour: Row = (flat, start, width) =>
  Float32Array.from({ length: width }, (_, x) => flat[4 * (start + x)]);

function vectors(length: number): Row {
  return (flat, start, width) =>
    Array.from({ length: width }, (_, x) => dense(flat, 4 * (start + x), length));
}

function erector(rank: number, row: Row): Erect {
  return (flat, ...extents) => {
    const build = (axis: number, position: number): NumberArray => {
      const start = position * extents[axis];
      if (axis === 0) return row(flat, start, extents[0]);
      return Array.from({ length: extents[axis] }, (_, i) => build(axis - 1, start + i));
    };
    return build(rank - 1, 0);
  };
}

/** The functions for one to three axes. `*` in the name stands for nothing, `2D` or `3D`. */
function family<Before extends string, After extends string>(name: `${Before}*${After}`, row: Row) {
  const entries = ['', '2D', '3D'].map((axes, i) => [name.replace('*', axes), erector(i + 1, row)]);
  return Object.fromEntries(entries) as Record<`${Before}${'' | '2D' | '3D'}${After}`, Erect>;
}

function roundTo(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}

/** The width and height of a nearly square rectangle with room for `count` cells. */
function closestSquareDimensions(count: number): Int32Array {
  const root = Math.sqrt(count);
  const side = Math.floor(root);
  const width = side * Math.ceil(root) >= count ? side : Math.ceil(count / side);
  return Int32Array.of(width, Math.ceil(count / width));
}

function cellsIn(extents: ArrayLike<number>): number {
  return countOf(Array.from(extents, (extent) => extent || 1));
}

export const layouts = {
  ...family('erect*PackedFloat', dense),
  ...family('erectMemoryOptimized*Float', dense),
  ...family('erect*Float', firstOfFour),
  ...family('erect*Array2', vectors(2)),
  ...family('erect*Array3', vectors(3)),
  ...family('erect*Array4', vectors(4)),
  roundTo,
  closestSquareDimensions,

  getKernelTextureSize(
    settings: { optimizeFloatMemory?: boolean; precision?: string },
    extents: ArrayLike<number>,
  ): Int32Array {
    const isPacked = settings.optimizeFloatMemory && settings.precision === 'single';
    const cells = cellsIn(extents);
    if (isPacked) return closestSquareDimensions(Math.ceil(cells / 4));
    const isPlane = extents[1] > 1 && extents[0] * extents[1] === cells;
    return isPlane ? Int32Array.of(extents[0], extents[1]) : closestSquareDimensions(cells);
  },

  getMemoryOptimizedFloatTextureSize: (extents: ArrayLike<number>, bytes: number): Int32Array =>
    closestSquareDimensions(roundTo(cellsIn(extents), 4) / bytes),

  getMemoryOptimizedPackedTextureSize: (extents: ArrayLike<number>, bytes: number): Int32Array =>
    closestSquareDimensions((roundTo(cellsIn(extents), 4) * bytes) / 4),
};
