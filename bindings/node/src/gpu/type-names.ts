// gpu.js's names for the types of values.

import { isList } from '../engine/arrays';
import { Input } from './input';
import type { Kernel, TypeNames } from './kernel';

export function typeNameOf(value: unknown, strictIntegers = false): string {
  if (typeof value === 'boolean') return 'Boolean';
  if (typeof value === 'number') {
    return strictIntegers && Number.isInteger(value) ? 'Integer' : 'Float';
  }
  if (isList(value)) return 'Array';
  if (value instanceof Input) return 'Input';
  const { type } = Object(value) as { type?: unknown };
  return typeof type === 'string' ? type : 'Unknown';
}

/** The types of one call. `components` is the length of the result's cells, or 0 for numbers. */
export function inferTypes(kernel: Kernel, values: unknown[], components: number): TypeNames {
  const nameOf = (value: unknown) => typeNameOf(value, kernel.strictIntegers);
  const constants = Object.entries(kernel.constants ?? {});
  const cell = components ? `Array(${components})` : 'Number';
  return {
    // In gpu.js only a constant is ever taken for an Integer.
    argumentTypes: values.map((value) => nameOf(value).replace('Integer', 'Number')),
    constantTypes: Object.fromEntries(constants.map(([name, value]) => [name, nameOf(value)])),
    returnType: kernel.graphical ? null : cell,
  };
}
