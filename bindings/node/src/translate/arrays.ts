// Reads of arrays. Every read is clamped: parameters are declared `clamp`.

import { blend } from './blend';
import { I32, span, U32, type Range } from './range';
import {
  bool,
  double,
  type Bool,
  constantOf,
  integer,
  real,
  refuse,
  vector,
  whole,
  type ArrayValue,
  type ElementType,
  type Numeric,
  type Slice,
  type Value,
  type Whole,
} from './value';

interface TypedArrayClass {
  type: ElementType;
  /** The values of an integer class. */
  range?: Range;
}

/** The classes that a kernel can make, and how their elements are held. */
export const TYPED_ARRAYS = new Map<string, TypedArrayClass>([
  ['Float32Array', { type: 'f32' }],
  ['Float64Array', { type: 'f64' }],
  ['Int32Array', { type: 'i32', range: I32 }],
  ['Uint32Array', { type: 'u32', range: U32 }],
  ['Int16Array', { type: 'i32', range: span(-32768, 32767) }],
  ['Uint16Array', { type: 'i32', range: span(0, 65535) }],
  ['Int8Array', { type: 'i32', range: span(-128, 127) }],
  ['Uint8Array', { type: 'i32', range: span(0, 255) }],
  ['Uint8ClampedArray', { type: 'i32', range: span(0, 255) }],
]);

/** Whether the index is sure to be inside an axis of this extent. */
export function isInside(index: Whole, extent: Whole): boolean {
  return index.range.low >= 0 && index.range.high < extent.range.low;
}

/** The position in a flat array. With too few indices, the leading ones are zero. */
function flatIndex({ indices, extents }: Slice): string {
  const axes = extents.slice(-indices.length);
  return indices
    .map(({ int }) => int)
    .reduce((sum, int, i) => `(${sum} * ${axes[i].int} + ${int})`);
}

function indexCode(slice: Slice): string[] {
  const { indices, extents } = slice;
  if (slice.isFlat) return [flatIndex(slice)];
  if (!slice.local || isInside(indices[0], extents[0])) return indices.map(({ int }) => int);
  const length = constantOf(extents[0]);
  const last = length === undefined ? `max(${extents[0].int} - 1, 0)` : Math.max(length - 1, 0);
  return [`clamp(${indices[0].int}, 0, ${last})`];
}

/** The length of one of a slice's axes, which the indices before it may decide. */
export function lengthOf(slice: Slice, axis: number): Whole {
  const { rowLengths, extents, indices } = slice;
  if (!rowLengths || axis < extents.length - 1) return extents[axis];
  const row = indices.slice(0, axis).map(({ int }) => int);
  return whole(`${rowLengths}[${row.join(', ')}]`, span(0, extents[axis].range.high));
}

/** A test of whether the slice's indices lead outside its array. */
export function isOutside(slice: Slice): string {
  const outside = (index: string, length: string) => `${index} < 0 || ${index} >= ${length}`;
  if (slice.isFlat && slice.indices.length === slice.extents.length) {
    return `(${outside(flatIndex(slice), slice.extents.map(({ int }) => int).join(' * '))})`;
  }
  const tests = slice.indices.map(({ int }, axis) => outside(int, lengthOf(slice, axis).int));
  return `(${tests.join(' || ')})`;
}

function read(slice: Slice, indices = indexCode(slice)): Numeric {
  const code = `${slice.name}[${indices.join(', ')}]`;
  switch (slice.type) {
    case 'f32':
      return real(`real(${code})`);
    case 'f64':
      return double(code);
    case 'i32':
      return whole(code, TYPED_ARRAYS.get(slice.local?.className ?? '')?.range ?? I32);
    case 'u32':
      return whole(`i32(${code})`, U32);
    case 'u8':
      return whole(`i32(${code})`, span(0, 255));
  }
}

/** Whether more indices can follow. A cell that is a vector counts as data, not as an array. */
export function isArray(value: Value): value is ArrayValue & { readonly isOpen?: true } {
  if (value.kind !== 'slice') return value.kind === 'choice';
  return value.indices.length < value.extents.length - (value.components ? 1 : 0);
}

/** What `ask` gives for whichever slice the array turns out to be. */
export function ofChosen(array: ArrayValue, ask: (slice: Slice) => Value): Value {
  if (array.kind === 'slice') return ask(array);
  return blend(array.test, ofChosen(array.first, ask), ofChosen(array.second, ask));
}

export function slicesOf(array: ArrayValue): Slice[] {
  return array.kind === 'slice' ? [array] : [array.first, array.second].flatMap(slicesOf);
}

/** Indices beyond the rank choose among leading axes of length one, as they do in gpu.js. */
export function subscript(array: ArrayValue, index: Whole): ArrayValue {
  if (array.kind === 'choice') {
    return {
      ...array,
      absent: undefined,
      first: subscript(array.first, index),
      second: subscript(array.second, index),
    };
  }
  const indices = [...array.indices, index].slice(-array.extents.length);
  return { ...array, indices, absent: undefined };
}

/** The number that a slice is once every axis has its index. Other values are unchanged. */
export function settle(value: Value): Value {
  if (value.kind === 'choice') {
    if (slicesOf(value).some(isArray)) return value;
    const absent = ofChosen(value, (slice) => bool(isOutside(slice))) as Bool;
    return { ...(load(value) as Numeric), absent: absent.code };
  }
  if (value.kind !== 'slice' || value.indices.length < value.extents.length) return value;
  return { ...read(value), absent: isOutside(value) };
}

/** With too few indices, gpu.js sees the leading axes as one long axis. */
function readFlat(slice: Slice): Numeric {
  if (slice.indices.length === 0) refuse(slice, 'a number');
  if (slice.isFlat || slice.local) return read(slice);
  const [first, ...rest] = slice.indices.map((index) => index.int);
  const merged = slice.extents.slice(0, slice.extents.length - rest.length).map((e) => e.int);
  let remaining = `clamp(${first}, 0, ${merged.join(' * ')} - 1)`;
  for (const extent of merged.slice(1).reverse()) {
    rest.unshift(`${remaining} % ${extent}`);
    remaining = `${remaining} / ${extent}`;
  }
  return read(slice, [remaining, ...rest]);
}

/** Turns a slice into the data it stands for: a vector of `components` if it is one, or a number. */
export function load(value: Value, components?: number): Value {
  if (value.kind === 'choice') return ofChosen(value, (slice) => load(slice, components));
  if (value.kind !== 'slice') return value;
  // A short typed array of the kernel's own will do for an Array(2) to Array(4).
  const own = value.local && value.indices.length === 0 ? constantOf(value.extents[0]) : undefined;
  const length = components ?? (own && own >= 2 && own <= 4 ? own : value.components);
  if (length === 0 || value.indices.length !== value.extents.length - 1) return readFlat(value);
  return vector(Array.from({ length }, (_, i) => settle(subscript(value, integer(i)))));
}
