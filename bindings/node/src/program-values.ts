// The arguments and results of programs in the Lockstep language, in JavaScript's terms.

import { ARRAY_TYPES, PARTS } from './engine/types';
import type { HostArray, PlanSignature, Port, Scalar, ScalarType } from './engine/types';
import { allocate, countOf, flatten, isList, nest, type Nested } from './engine/arrays';
import { checkElements } from './engine/elements';
import { fromHalf, toHalf } from './engine/halves';

export type NestedInput = ArrayLike<Scalar> | NestedInput[];
export type ProgramArgument = Scalar | NestedInput | { data: ArrayLike<Scalar>; shape: number[] };
export type ProgramResult = Scalar | Nested;

type Operand = number | boolean | HostArray;

function toScalar(type: ScalarType, value: unknown, title: string): Operand {
  const part = PARTS[type];
  if (part && isList(value) && value.length === 2) {
    checkElements(value, part, title, [2], 0);
    return { type, shape: [], data: flatten(value, [part], title).data };
  }
  if (typeof value === 'number' || typeof value === 'boolean') return value;
  if (typeof value !== 'bigint') {
    throw new TypeError(`${title} must be a number${part ? ', or [real, imaginary]' : ''}`);
  }
  if (type !== 'i64' && type !== 'u64') return Number(value);
  const data = new ARRAY_TYPES[type]([value]);
  if (data[0] !== value) throw new RangeError(`${title} is ${value}, which ${type} cannot hold`);
  return { type, shape: [], data };
}

/** A complex array comes back as an array of its parts. */
function toArray(type: ScalarType, value: ArrayLike<unknown>, title: string): HostArray {
  const exact = PARTS[type] ?? type;
  if (type !== 'f16') return flatten(value, [exact], title, { exact });
  const { shape, data } = flatten(value, ['f64', 'f32'], title, { exact });
  const halves = allocate({ type, shape });
  for (let i = 0; i < data.length; i++) halves.data[i] = toHalf(data[i] as number);
  return halves;
}

/** The shape in complex numbers of an array of parts, whose rows are interleaved or hold pairs. */
function complexShape(shape: number[], rank: number, title: string): number[] {
  const [outer, last] = [shape.slice(0, -1), shape[shape.length - 1]];
  if (outer.length === rank && last === 2) return outer;
  if (last % 2 === 0) return [...outer, last / 2];
  throw new TypeError(`${title} needs two numbers for each element, but its rows have ${last}`);
}

function toOperand({ name, type, rank }: Port, value: ProgramArgument): Operand {
  const title = `argument "${name}"`;
  if (rank === 0) return toScalar(type, value, title);
  if (isList(value)) {
    const array = toArray(type, value, title);
    return PARTS[type] ? { ...array, type, shape: complexShape(array.shape, rank, title) } : array;
  }
  const { data, shape } = Object(value) as { data?: unknown; shape?: unknown };
  if (!isList(data) || !Array.isArray(shape)) {
    throw new TypeError(`${title} must be an array, or an object with data and shape`);
  }
  const array = { ...toArray(type, data, title), type, shape: Array.from(shape, Number) };
  const extents = PARTS[type] ? [...array.shape, 2] : array.shape;
  if (array.data.length !== countOf(extents)) {
    throw new TypeError(`${title} has ${array.data.length} elements, not ${extents.join(' * ')}`);
  }
  return array;
}

export function toOperands(
  plan: PlanSignature,
  values: Record<string, ProgramArgument | undefined>,
): Operand[] {
  const names = plan.parameters.map(({ name }) => name);
  const unknown = Object.keys(values).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`${plan.name} has no parameter "${unknown}"; it has ${names.join(', ')}`);
  }
  return plan.parameters.map((port) => {
    const value = values[port.name] ?? port.default;
    if (value === undefined) throw new TypeError(`${plan.name} needs the argument "${port.name}"`);
    return toOperand(port, value);
  });
}

export function findPlan(plans: PlanSignature[], name: string): PlanSignature {
  const plan = plans.find((each) => each.name === name);
  if (!plan) {
    const names = plans.map((each) => each.name).join(', ');
    throw new TypeError(`there is no plan or kernel "${name}"; there are ${names}`);
  }
  return plan;
}

function fromArray({ type, shape, data }: HostArray): Nested {
  const part = PARTS[type];
  if (part) return nest({ type: part, shape: shape.with(-1, 2 * shape[shape.length - 1]), data });
  if (type !== 'f16') return nest({ type, shape, data });
  const floats = allocate({ type: 'f32', shape });
  for (let i = 0; i < data.length; i++) floats.data[i] = fromHalf(data[i] as number);
  return nest(floats);
}

/** The addon gives an f16 as its bits. */
export function fromScalar(type: ScalarType, value: Scalar): Scalar {
  return type === 'f16' ? fromHalf(value as number) : value;
}

export function toResult({ type }: Port, value: Scalar | HostArray): ProgramResult {
  const isScalar = typeof value !== 'object' || Array.isArray(value);
  return isScalar ? fromScalar(type, value) : fromArray(value);
}
