// What programs pass to kernels, in the forms that the translator and the engine take.

import { addon, type HostArray, type ScalarType, type Shaped } from '../engine/addon';
import {
  copy,
  countOf,
  flatten,
  isList,
  untouched,
  type Flattened,
  type FlattenOptions,
} from '../engine/arrays';
import type { Operand } from '../engine/executable';
import type { Resident } from '../engine/resident';
import type { Layout, Parameter } from '../translate/inputs';
import type { Unusable } from '../translate/value';
import { shapeOf } from './input';
import { CONTENTS, Texture } from './texture';

const ON_CPU: ScalarType[] = ['f32', 'i32', 'u32', 'u8'];
const ON_GPU: ScalarType[] = ['f32', 'i32', 'u32'];
const WITH_DOUBLES: ScalarType[] = ['f64', ...ON_CPU];
const IN_MODE = new Map<string | undefined, ScalarType[]>([
  ['cpu', WITH_DOUBLES],
  ['webgpu', ON_GPU],
]);

/** The types of array that a mode reads where they are. All others are converted to the first. */
export function arrayTypesFor(mode: string | undefined): readonly ScalarType[] {
  return IN_MODE.get(mode) ?? ON_CPU;
}

export interface ArrayOperand<Contents extends Shaped = HostArray | Flattened | Resident> {
  kind: 'array';
  contents: Contents;
  /** The length of the last axis if a kernel made its cells as vectors, or else 0. */
  components: number;
  /** It is an input() of several axes, whose indices run on from row to row. */
  isFlat?: boolean;
  rowLengths?: HostArray;
}

/** A value that no kernel can use is an error only where a kernel does use it. */
export type KernelOperand = number | boolean | ArrayOperand | Unusable;

/** Anything that a kernel's code can be chosen for, though its data may be yet to come. */
export type Described = number | boolean | ArrayOperand<Shaped> | Unusable;

export function layoutOf({ isFlat, rowLengths }: ArrayOperand<Shaped>): Layout {
  if (isFlat) return 'flat';
  return rowLengths ? 'ragged' : 'nested';
}

/** Few, since each may be compiled anew. No array has an axis longer than the last. */
const AXIS_LIMITS = [2 ** 8, 2 ** 16, 2 ** 29];

function axisClassOf({ contents }: ArrayOperand<Shaped>): number {
  let found = 0;
  for (const extent of contents.shape) while (found < 2 && extent > AXIS_LIMITS[found]) found++;
  return found;
}

/** A bound on the array's extents. */
export function longestAxis(array: ArrayOperand<Shaped>): number {
  return AXIS_LIMITS[axisClassOf(array)];
}

/** Differs wherever one translation could not serve both, leaving aside the values of numbers. */
export function kindOf(value: Described): number {
  if (typeof value !== 'object') return typeof value === 'number' ? -1 : -2;
  if (value.kind === 'unusable') return value.isUndefined ? -3 : -4;
  const { type, shape } = value.contents;
  let kind = WITH_DOUBLES.indexOf(type);
  kind = 8 * kind + shape.length;
  kind = 8 * kind + Math.min(shape[shape.length - 1], 5);
  kind = 8 * kind + value.components;
  kind = 8 * kind + axisClassOf(value);
  return 8 * kind + (value.isFlat ? 1 : value.rowLengths ? 2 : 0);
}

export function carriesArray({ type }: Parameter): boolean {
  return type === 'array' || type === 'flat' || type === 'row lengths';
}

/** What a parameter of a translated kernel gets for the input that it carries. */
export function partOf(operand: KernelOperand, type: Parameter['type']): Operand {
  if (typeof operand !== 'object') return type === 'i32' ? Number(operand) | 0 : Number(operand);
  const { contents, rowLengths } = operand as ArrayOperand;
  if (typeof type === 'object') return contents.shape[type.axis];
  if (type === 'flat') return { ...(contents as HostArray), shape: [countOf(contents.shape)] };
  return rowLengths && type === 'row lengths' ? rowLengths : contents;
}

function unusable(name: string, value: unknown): Unusable {
  const { width, nodeName } = Object(value) as Record<string, unknown>;
  const reason =
    (width ?? nodeName) === undefined
      ? `${name} is ${value === null ? 'null' : typeof value}, not a number, a Boolean or an array`
      : `${name} is a canvas or an image, which is not supported without a browser`;
  return { kind: 'unusable', reason, isUndefined: value === undefined };
}

function fromArray(name: string, contents: Flattened, isFlat = false): KernelOperand {
  if (contents.shape.length > 4) return { kind: 'unusable', reason: `${name} has over four axes` };
  return { kind: 'array', contents, components: 0, isFlat, rowLengths: contents.rowLengths };
}

/** The first of these types that holds every element, if all are whole and an f32 rounds some. */
function exactTypeFor(elements: Float64Array, hasDoubles: boolean): ScalarType | undefined {
  if (!elements.every(Number.isSafeInteger)) return undefined;
  if (elements.every((element) => Math.fround(element) === element)) return undefined;
  if (elements.every((element) => (element | 0) === element)) return 'i32';
  if (elements.every((element) => element >>> 0 === element)) return 'u32';
  return hasDoubles ? 'f64' : undefined;
}

/** As `flatten`, but an array of large whole numbers, such as seeds or hashes, is not rounded. */
function flattenArgument(
  value: ArrayLike<unknown>,
  types: readonly ScalarType[],
  name: string,
  options?: FlattenOptions,
): Flattened {
  const array = flatten(value, types, name, options);
  if (array.borrowed || array.type !== 'f32' || !addon.holdsLargeWholes(array.data)) return array;
  const precise = flatten(value, ['f64'], name, options).data as Float64Array;
  const type = exactTypeFor(precise, types !== ON_GPU);
  return type ? flatten(value, [type], name, options) : array;
}

export function toOperand(
  value: unknown,
  name: string,
  types: readonly ScalarType[],
): KernelOperand {
  if (typeof value === 'number' || typeof value === 'boolean') return value;
  if (value instanceof Texture) {
    const contents = value[CONTENTS];
    return { kind: 'array', contents, components: contents.shape[value.output.length] ?? 0 };
  }
  if (isList(value)) {
    const isMedia = !untouched.has(value) && typeof value[0] === 'object' && !isList(value[0]);
    return isMedia
      ? unusable(`${name}[0]`, value[0])
      : fromArray(name, flattenArgument(value, types, name, { pads: true }));
  }
  // Inputs and textures are known by their form, so that gpu.js's own will do.
  const foreign = Object(value) as Record<string, unknown>;
  if (isList(foreign.value) && isList(foreign.size)) {
    const contents = {
      ...flattenArgument(foreign.value, types, name),
      shape: shapeOf(foreign.size as number[]),
    };
    if (contents.data.length === countOf(contents.shape))
      return fromArray(name, contents, contents.shape.length > 1);
    throw new Error(
      `${name} is an Input whose size does not match its ${contents.data.length} values`,
    );
  }
  if (typeof foreign.then === 'function') {
    return { kind: 'unusable', reason: `${name} is a Promise; await it first` };
  }
  if (typeof foreign.toArray !== 'function') return unusable(name, value);
  return toOperand((foreign as { toArray(): unknown }).toArray(), name, types);
}

/** The operand's present values, in memory that nothing else can change or free. */
export function snapshot(operand: KernelOperand): KernelOperand {
  if (typeof operand !== 'object' || operand.kind !== 'array') return operand;
  const { contents } = operand;
  if ('handle' in contents) return { ...operand, contents: contents.read() };
  return 'borrowed' in contents && contents.borrowed
    ? { ...operand, contents: copy(contents) }
    : operand;
}
