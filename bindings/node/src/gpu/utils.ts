// The parts of gpu.js's `utils` that programs use.

import { flatten, isList } from '../engine/arrays';
import { bodyOf } from '../translate/calls';
import { FunctionSource } from '../translate/source';
import { nameIn } from './functions';
import { Input } from './input';
import { Texture } from './texture';
import type { NumberArray } from './types';

export const utils = {
  isArray: isList,
  isFunction: (value: unknown): boolean => typeof value === 'function',
  getFunctionNameFromString: (source: string): string | null => nameIn(source) ?? null,
  getArgumentNamesFromString: (source: string): string[] =>
    new FunctionSource(source, 'the function').parameterNames,

  /** The name that `() => name` holds after a minifier has been over it. */
  getMinifySafeName(reference: () => unknown): string {
    const [first] = bodyOf(new FunctionSource(String(reference), 'the function').node);
    if (first.type === 'ReturnStatement' && first.argument?.type === 'Identifier') {
      return first.argument.name;
    }
    throw new Error('Unrecognized function type: expected `() => name`');
  },

  /** An array's extents with x first, and with `pad` at least three of them. */
  getDimensions(value: NumberArray | Input | Texture, pad = false): Int32Array {
    const extents: number[] = [];
    if (value instanceof Input) extents.push(...value.size);
    else if (value instanceof Texture) extents.push(...value.output);
    else for (let row: unknown = value; isList(row); row = row[0]) extents.unshift(row.length);
    while (pad && extents.length < 3) extents.push(1);
    return Int32Array.from(extents);
  },

  flattenTo(array: NumberArray, target: { set(values: ArrayLike<number>): void }): void {
    target.set(flatten(array, ['f64'], 'the array').data as Float64Array);
  },

  /** Views of `array`, each of `length` elements. */
  splitArray(array: Float32Array, length: number): Float32Array[] {
    const count = Math.ceil(array.length / length);
    return Array.from({ length: count }, (_, i) => array.subarray(i * length, (i + 1) * length));
  },
};
