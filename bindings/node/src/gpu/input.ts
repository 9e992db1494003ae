// A flat array with a size, as gpu.js's input() makes.

import { countOf, flatten, nest } from '../engine/arrays';
import type { NumberArray, OutputSize } from './types';

/** A size in gpu.js's order, with x first. */
export function toExtents(size: OutputSize): number[] {
  if (typeof (size as unknown) !== 'object') {
    throw new Error(`a size is [x, y, z] or { x, y, z }, not a ${typeof size}`);
  }
  if ('length' in size) return Array.from(size);
  return [size.x, size.y, size.z].filter((extent) => extent !== undefined);
}

/** The axes of an Input, outermost first. Absent ones may be given as 0. */
export function shapeOf(size: ArrayLike<number>): number[] {
  return Array.from(size)
    .filter((extent, axis) => axis === 0 || extent > 0)
    .reverse();
}

export class Input {
  readonly size: number[] | Int32Array;

  constructor(
    public value: ArrayLike<number>,
    size: OutputSize,
  ) {
    this.size = Array.isArray(size) ? (size as number[]) : Int32Array.from(toExtents(size));
    const extents = shapeOf(this.size).reverse();
    const product = extents.length > 1 ? ` = ${countOf(extents)}` : '';
    if (value.length !== countOf(extents)) {
      throw new Error(`Input size ${value.length} does not match ${extents.join(' * ')}${product}`);
    }
  }

  toArray(): NumberArray {
    const shape = shapeOf(this.size);
    if (shape.length === 1) return this.value;
    return nest({ ...flatten(this.value, ['f32'], 'the Input'), shape }) as NumberArray;
  }
}

export function input(value: ArrayLike<number>, size: OutputSize): Input {
  return new Input(value, size);
}
