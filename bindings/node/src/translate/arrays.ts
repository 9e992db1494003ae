// Reads of array arguments and constants. Their parameters are declared `clamp`.

import { blend } from './blend';
import { I32, span, U32 } from './range';
import {
  integer,
  real,
  refuse,
  vector,
  whole,
  type ArrayValue,
  type Numeric,
  type Slice,
  type Value,
  type Whole,
} from './value';

function read(slice: Slice, indices: string[]): Numeric {
  const code = `${slice.name}[${indices.join(', ')}]`;
  switch (slice.type) {
    case 'f32':
      return real(code);
    case 'i32':
      return whole(code, I32);
    case 'u32':
      return whole(`i32(${code})`, U32, `f32(${code})`);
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
      first: subscript(array.first, index),
      second: subscript(array.second, index),
    };
  }
  return { ...array, indices: [...array.indices, index].slice(-array.extents.length) };
}

/** The number that a slice is once every axis has its index. Other values are unchanged. */
export function settle(value: Value): Value {
  if (value.kind === 'choice') return slicesOf(value).some(isArray) ? value : load(value);
  if (value.kind !== 'slice' || value.indices.length < value.extents.length) return value;
  const indices = value.indices.map((index) => index.int);
  return read(value, indices);
}

/** With too few indices, gpu.js sees the leading axes as one long axis. */
function readFlat(slice: Slice): Numeric {
  if (slice.indices.length === 0) refuse(slice, 'a number');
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
  const length = components ?? value.components;
  if (length === 0 || value.indices.length !== value.extents.length - 1) return readFlat(value);
  return vector(Array.from({ length }, (_, i) => settle(subscript(value, integer(i)))));
}
