// gpu.js's `utils`, apart from those that serve its compiler or need a browser.

import { endianness } from 'node:os';
import { flatten, isList } from '../engine/arrays';
import { bodyOf } from '../translate/calls';
import { FunctionSource } from '../translate/source';
import { nameIn } from './functions';
import { Input } from './input';
import { layouts } from './layouts';
import { pixelsOf } from './pixels';
import { Texture } from './texture';
import { typeNameOf } from './type-names';
import type { NumberArray } from './types';

function clone<T>(value: T, copies = new Map<unknown, unknown>()): T {
  if (typeof value !== 'object' || value === null) return value;
  if (ArrayBuffer.isView(value)) return (value as unknown as Uint8Array).slice() as T;
  if (copies.has(value)) return copies.get(value) as T;
  const prototype = Object.getPrototypeOf(value) as object | null;
  const copy = (Array.isArray(value) ? [] : Object.create(prototype)) as Record<string, unknown>;
  copies.set(value, copy);
  for (const [key, item] of Object.entries(value)) copy[key] = clone(item, copies);
  return copy as T;
}

function allPropertiesOf(object: object | null): string[] {
  if (!object) return [];
  const inherited = allPropertiesOf(Object.getPrototypeOf(object) as object | null);
  return [...Object.getOwnPropertyNames(object), ...inherited];
}

function flattenTo(array: NumberArray, target: { set(values: ArrayLike<number>): void }): void {
  target.set(flatten(array, ['f64'], 'the array').data as Float64Array);
}

export const utils = {
  ...layouts,
  allPropertiesOf,
  clone: <T>(value: T): T => clone(value),
  flattenTo,
  flatten2dArrayTo: flattenTo,
  flatten3dArrayTo: flattenTo,
  flatten4dArrayTo: flattenTo,
  systemEndianness: endianness,
  getSystemEndianness: endianness,
  getVariableType: typeNameOf,
  isArray: isList,
  isFunction: (value: unknown): boolean => typeof value === 'function',
  isFunctionString: (value: unknown): boolean =>
    typeof value === 'string' && /^function/i.test(value),
  getFunctionNameFromString: (source: string): string | null =>
    nameIn(source) ?? (/^\s*function\s/.test(source) ? '' : null),
  getArgumentNamesFromString: (source: string): string[] =>
    new FunctionSource(source, 'the function').parameterNames,

  getFunctionBodyFromString(source: string): string {
    return /\{(.*)\}/s.exec(source)?.[1] ?? '';
  },

  flipPixels: (bytes: Uint8ClampedArray, width: number): Uint8ClampedArray =>
    pixelsOf({ bytes, width }, false),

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
    else if (!isList(value)) throw new Error(`Unknown dimensions of ${String(value)}`);
    else for (let row: unknown = value; isList(row); row = row[0]) extents.unshift(row.length);
    while (pad && extents.length < 3) extents.push(1);
    return Int32Array.from(extents);
  },

  /** Views of `array`, each of `length` elements. */
  splitArray(array: Float32Array, length: number): Float32Array[] {
    const count = Math.ceil(array.length / length);
    return Array.from({ length: count }, (_, i) => array.subarray(i * length, (i + 1) * length));
  },
};
