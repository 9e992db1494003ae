// Results whose cells are Array(2) to Array(4). JavaScript takes far longer to make a Float32Array
// for each cell than most kernels take to fill it, so a large result makes them as they are read.

import { inspect } from 'node:util';
import type { HostArray } from './addon';
import { countOf, nest, untouched, type Nested } from './arrays';

/** A list of fewer cells is made at once. */
const MANY_CELLS = 4096;
/** A getter costs as much as a few cells. */
const CELLS_FOR_GETTER = 32;

type Make = (index: number) => Nested;

function define(list: Nested[], index: number, value: Nested): Nested {
  Reflect.defineProperty(list, index, { value, writable: true });
  return value;
}

/** Node.js would show the getters and the holes. */
function printable(list: Nested[]): Nested[] {
  return Object.defineProperty(list, inspect.custom, {
    value(this: Nested[]) {
      return [...this];
    },
  });
}

/** An array whose items are getters until they are first used. */
function withGetters(length: number, make: Make, touch: () => void): Nested[] {
  const list = printable([]);
  for (let i = 0; i < length; i++) {
    let item: Nested | undefined;
    Object.defineProperty(list, i, {
      enumerable: true,
      configurable: true,
      get: () => (touch(), define(list, i, (item ??= make(i)))),
      set: (value: Nested) => (touch(), define(list, i, value)),
    });
  }
  return list;
}

/** An array whose holes are filled when they are read, and all at once for any other use. */
function withHoles(length: number, make: Make, touch: () => void): Nested[] {
  // Even its holes take a while to make, so it is empty until one is needed.
  const list = printable([]);
  const filled = () => {
    touch();
    // Without traps a proxy is much faster.
    for (const trap of Object.keys(traps)) Reflect.deleteProperty(traps, trap);
    list.length = length;
    for (let i = 0; i < length; i++) list[i] ??= make(i);
    return list;
  };
  const traps: ProxyHandler<Nested[]> = {
    get(_, key): unknown {
      const index = typeof key === 'string' ? Number(key) : NaN;
      if (index >>> 0 !== index || index >= length)
        return key === 'length' ? length : Reflect.get(list, key);
      if (list.length === 0) list.length = length;
      return (list[index] ??= make(index));
    },
    has: (_, key) => Reflect.has(filled(), key),
    ownKeys: () => Reflect.ownKeys(filled()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(filled(), key),
    defineProperty: (_, key, property) => Reflect.defineProperty(filled(), key, property),
    deleteProperty: (_, key) => Reflect.deleteProperty(filled(), key),
    preventExtensions: () => Reflect.preventExtensions(filled()),
  };
  return new Proxy(list, traps);
}

/** As `nest`, for the result of a kernel with this many axes of output. */
export function nestCells(array: HostArray, rank: number): Nested {
  const { type, shape, data } = array;
  const cells = countOf(shape.slice(0, rank));
  if (shape.length === rank || cells < MANY_CELLS) return nest(array);
  const [length, ...inner] = shape;
  const size = countOf(inner);
  const { buffer, byteOffset } = data;
  const view = (i: number) => new Float32Array(buffer, byteOffset + 4 * i * size, size);
  const make = rank === 1 ? view : (i: number) => nest({ type, shape: inner, data: view(i) });
  const touch = () => untouched.delete(list);
  // An item that is a list can be changed by whoever has read it.
  const list: Nested[] =
    cells / length >= CELLS_FOR_GETTER
      ? withGetters(length, make, touch)
      : withHoles(length, rank === 1 ? make : (i) => (touch(), make(i)), touch);
  untouched.set(list, array);
  return list;
}
