// JavaScript's nested arrays as dense arrays, and back.

import {
  ARRAY_TYPES,
  PARTS,
  type Elements,
  type HostArray,
  type ScalarType,
  type Shaped,
} from './types';
import { checkElements } from './elements';

/** Rows of numbers, nested to any depth. */
export type Nested = Elements | Nested[];

type List = ArrayLike<unknown>;

export function isList(value: unknown): value is List {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);
}

export function areSame(a: readonly unknown[], b: readonly unknown[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function countOf(shape: number[]): number {
  let count = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) count *= shape[axis];
  return count;
}

export function bytesOf({ type, shape }: Shaped): number {
  return countOf(shape) * (PARTS[type] ? 2 : 1) * ARRAY_TYPES[type].BYTES_PER_ELEMENT;
}

/** Results that are sure still to be views of one array, so that their rows need no look. */
export const untouched = new WeakMap<object, HostArray>();

function view(type: ScalarType, buffer: ArrayBufferLike, offset: number, count?: number): Elements {
  return new ARRAY_TYPES[type](buffer as ArrayBuffer, offset, count);
}

/** The addon has a faster way, which it puts here. */
export const buffers = { create: (bytes: number): ArrayBufferLike => new ArrayBuffer(bytes) };

/** The caller must write every element. */
export function allocate({ type, shape }: Shaped): HostArray {
  const buffer = buffers.create(bytesOf({ type, shape }));
  return { type, shape, data: view(type, buffer, 0) };
}

export function copy(array: HostArray): HostArray {
  const result = allocate(array);
  result.data.set(array.data as never);
  return result;
}

export function sameContents(a: HostArray, b: HostArray): boolean {
  const bytes = ({ data }: HostArray) => Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (a.type !== b.type || a.data.length !== b.data.length) return false;
  return areSame(a.shape, b.shape) && (a.data === b.data || bytes(a).equals(bytes(b)));
}

/** The innermost lists, in order. With `pads` they may differ, and the shape fits the longest. */
function rowsOf(value: List, shape: number[], name: string, pads: boolean): List[] {
  let rows = [value];
  for (let axis = 1; axis < shape.length; axis++) {
    const inner: List[] = [];
    for (const list of rows) {
      for (let i = 0; i < list.length; i++) {
        const row = list[i];
        if (isList(row) && pads && axis === shape.length - 1) {
          shape[axis] = Math.max(shape[axis], row.length);
        } else if (!isList(row) || row.length !== shape[axis]) {
          const found = isList(row) ? `${row.length} elements` : 'no elements';
          throw new Error(`${name} is ragged: row ${i} has ${found}, and row 0 has ${shape[axis]}`);
        }
        inner.push(row);
      }
    }
    rows = inner;
  }
  return rows;
}

/** The class of a typed array, from this realm or another. */
function tagOf(list: List): unknown {
  return (list as Partial<Elements>)[Symbol.toStringTag];
}

/** Whether the rows are typed arrays of one class that lie end to end in one buffer. */
function areAdjacent(rows: List[]): boolean {
  const { buffer, byteOffset, byteLength, constructor } = rows[0] as Elements;
  return (rows as Elements[]).every(
    (row, i) =>
      row.constructor === constructor &&
      row.byteLength === byteLength &&
      row.byteOffset === byteOffset + i * byteLength &&
      row.buffer === buffer,
  );
}

/** A typed array takes either numbers or BigInts. Only with `mayMix` is a row searched for both. */
function assignable(row: List, type: ScalarType, mayMix: boolean): List {
  if (type === 'i64' || type === 'u64') return Array.from(row as number[], BigInt);
  const isBig = (element: unknown) => typeof element === 'bigint';
  const hasBig = mayMix && Array.isArray(row) ? row.some(isBig) : isBig(row[0]);
  return hasBig ? Array.from(row, Number) : row;
}

export interface Flattened extends HostArray {
  /** `data` is the caller's own memory, which may change after the call. */
  borrowed: boolean;
  /** The length of each row, if they were padded. */
  rowLengths?: HostArray;
}

export interface FlattenOptions {
  /** Rows that are shorter than the longest end in zeros, and are no error. */
  pads?: boolean;
  /** An element that this type cannot hold is an error. */
  exact?: ScalarType;
}

/**
 * Makes a dense array of the first of `types`, unless the memory already is a dense array of any of
 * them: then nothing is copied. `name` is for messages.
 */
export function flatten(
  value: List,
  types: readonly ScalarType[],
  name: string,
  { pads = false, exact }: FlattenOptions = {},
): Flattened {
  const dense = untouched.get(value);
  if (dense?.shape[0] === value.length && !exact && types.includes(dense.type)) {
    return { ...dense, borrowed: true };
  }
  const shape: number[] = [];
  let first: unknown = value;
  for (; isList(first) && shape.length <= 8; first = first[0]) shape.push(first.length);
  if (countOf(shape) > 0 && !/^(number|boolean|bigint)$/.test(typeof first)) {
    throw new Error(`${name} must hold numbers, but its first element is of type ${typeof first}`);
  }
  const rows = rowsOf(value, shape, name, pads);
  const tag = tagOf(rows[0]) === 'Uint8ClampedArray' ? 'Uint8Array' : tagOf(rows[0]);
  const type = types.find((candidate) => ARRAY_TYPES[candidate].name === tag);
  if (exact) rows.forEach((row, i) => checkElements(row, exact, name, shape, i));
  if (type && areAdjacent(rows)) {
    const { buffer, byteOffset } = rows[0] as Elements;
    return { type, shape, data: view(type, buffer, byteOffset, countOf(shape)), borrowed: true };
  }
  const { data } = allocate({ type: types[0], shape });
  const width = shape[shape.length - 1];
  rows.forEach((row, i) => {
    data.set(assignable(row, types[0], !!exact) as never, i * width);
    if (row.length < width) data.fill(0 as never, i * width + row.length, (i + 1) * width);
  });
  const result = { type: types[0], shape, data, borrowed: false };
  if (rows.every((row) => row.length === width)) return result;
  const lengths = Int32Array.from(rows, (row) => row.length);
  return { ...result, rowLengths: { type: 'i32', shape: shape.slice(0, -1), data: lengths } };
}

/** Nested arrays whose rows are adjacent views of `data`, so passing them on copies nothing. */
export function nest({ type, shape, data }: HostArray): Nested {
  if (shape.length <= 1) return data;
  const { buffer } = data;
  const length = shape[shape.length - 1];
  let offset = data.byteOffset - length * data.BYTES_PER_ELEMENT;
  const build = (axis: number): Nested => {
    if (axis === shape.length - 1) {
      return view(type, buffer, (offset += length * data.BYTES_PER_ELEMENT), length);
    }
    const rows: Nested[] = [];
    for (let i = 0; i < shape[axis]; i++) rows.push(build(axis + 1));
    return rows;
  };
  return build(0);
}
