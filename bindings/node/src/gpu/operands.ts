// What programs pass to kernels, in the forms that the translator and the engine take.

import type { HostArray, ScalarType, Shaped } from '../engine/addon';
import { copy, countOf, flatten, isList, type Flattened } from '../engine/arrays';
import type { Resident } from '../engine/resident';
import type { Unusable } from '../translate/value';
import { shapeOf } from './input';
import { CONTENTS, Texture } from './texture';

/** Arrays of these types are read where they are. All others are converted to the first. */
export const IN_PLACE: Record<'cpu' | 'webgpu', readonly ScalarType[]> = {
  cpu: ['f32', 'i32', 'u32', 'u8'],
  webgpu: ['f32', 'i32', 'u32'],
};

export interface ArrayOperand<Contents extends Shaped = HostArray | Flattened | Resident> {
  kind: 'array';
  contents: Contents;
  /** The length of the last axis if a kernel made its cells as vectors, or else 0. */
  components: number;
}

/** A value that no kernel can use is an error only where a kernel does use it. */
export type KernelOperand = number | boolean | ArrayOperand | Unusable;

/** Anything that a kernel's code can be chosen for, though its data may be yet to come. */
export type Described = number | boolean | ArrayOperand<Shaped> | Unusable;

function unusable(name: string, value: unknown): Unusable {
  const { width, nodeName } = Object(value) as Record<string, unknown>;
  const reason =
    (width ?? nodeName) === undefined
      ? `${name} is ${value === null ? 'null' : typeof value}, not a number, a Boolean or an array`
      : `${name} is a canvas or an image, which is not supported without a browser`;
  return { kind: 'unusable', reason };
}

function fromArray(name: string, contents: Flattened): KernelOperand {
  if (contents.shape.length > 4) return { kind: 'unusable', reason: `${name} has over four axes` };
  return { kind: 'array', contents, components: 0 };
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
    const isMedia = typeof value[0] === 'object' && !isList(value[0]);
    return isMedia
      ? unusable(`${name}[0]`, value[0])
      : fromArray(name, flatten(value, types, name, true));
  }
  // Inputs and textures are known by their form, so that gpu.js's own will do.
  const foreign = Object(value) as Record<string, unknown>;
  if (isList(foreign.value) && isList(foreign.size)) {
    const contents = {
      ...flatten(foreign.value, types, name),
      shape: shapeOf(foreign.size as number[]),
    };
    if (contents.data.length === countOf(contents.shape)) return fromArray(name, contents);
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
