// The functions of JavaScript's Math.

import { binary, floorDivide, negate, toInt32, toNumber } from './operators';
import { corners, I32, magnitude, span } from './range';
import { Refusal } from './source';
import { constantOf, isInt, literal, real, whole, type Numeric, type Value } from './value';
import type { Writer } from './writer';

type Translate = (writer: Writer, ...operands: Numeric[]) => Value;

/** These have the same name and meaning in the Lockstep language. */
const SAME = `acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh
  sqrt tan tanh`.split(/\s+/);

function floor(value: Numeric): Numeric {
  if (value.kind === 'whole') return value;
  return value.quotient ? floorDivide(...value.quotient) : real(`floor(${value.real})`);
}

function ceil(value: Numeric): Numeric {
  if (value.kind === 'whole') return value;
  const dividend = value.quotient && negate(value.quotient[0]);
  if (!value.quotient || !dividend || !isInt(dividend)) return real(`ceil(${value.real})`);
  const floored = floorDivide(dividend, value.quotient[1]);
  return toNumber(binary('-', literal(0), floored));
}

/** Halves go up. Adding a half first would round numbers just below a half up too. */
function round(writer: Writer, given: Numeric): Numeric {
  if (given.kind === 'whole') return given;
  const value = writer.freeze(given).real;
  return real(`(ceil(${value}) - (ceil(${value}) - 0.5 > ${value} ? 1.0 : 0.0))`);
}

function trunc(value: Numeric): Numeric {
  if (value.kind === 'whole') return value;
  return value.quotient ? toInt32(value) : real(`trunc(${value.real})`);
}

function abs(value: Numeric): Numeric {
  const code = `abs(${value.real})`;
  if (!isInt(value) || value.range.low === I32.low) return real(code);
  return whole(`abs(${value.int})`, span(0, magnitude(value.range)));
}

function extreme(name: 'min' | 'max'): Translate {
  return (_, ...operands) =>
    operands.reduce((a, b) => {
      if (!isInt(a) || !isInt(b)) return real(`${name}(${a.real}, ${b.real})`);
      return whole(
        `${name}(${a.int}, ${b.int})`,
        corners(a.range, b.range, (x, y) => Math[name](x, y)),
      );
    });
}

/** Sets every bit below the highest, and counts the rest. */
function clz32(writer: Writer, value: Numeric): Value {
  let bits = toInt32(value).int;
  for (const step of [1, 2, 4, 8, 16]) {
    bits = writer.keep('bits', 'i32', bits);
    bits = `(${bits} | (${bits} >> ${step}))`;
  }
  return whole(`(32 - i32(popcount(${bits})))`, span(0, 32));
}

const FUNCTIONS = new Map<string, Translate>([
  ...SAME.map((name): [string, Translate] => [name, (_, x) => real(`${name}(${x.real})`)]),
  ['abs', (_, x) => abs(x)],
  ['atan2', (_, y, x) => real(`atan2(${y.real}, ${x.real})`)],
  ['ceil', (_, x) => ceil(x)],
  ['clz32', clz32],
  ['floor', (_, x) => floor(x)],
  ['fround', (_, x) => real(x.real)],
  ['hypot', (_, x, ...rest) => rest.reduce((a, b) => real(`hypot(${a.real}, ${b.real})`), abs(x))],
  ['imul', (_, a, b) => whole(`(${toInt32(a).int} * ${toInt32(b).int})`, I32)],
  ['max', extreme('max')],
  ['min', extreme('min')],
  ['pow', (_, base, exponent) => binary('**', base, exponent)],
  ['round', round],
  ['sign', (_, x) => (isInt(x) ? whole(`sign(${x.int})`, span(-1, 1)) : real(`sign(${x.real})`))],
  ['trunc', (_, x) => trunc(x)],
]);

export function mathMember(name: string): Value {
  if (name === 'random' || FUNCTIONS.has(name)) return { kind: 'built-in', name };
  const value: unknown = Reflect.get(Math, name);
  if (typeof value !== 'number') throw new Refusal(`Math.${name} cannot be used in a kernel`);
  return literal(value);
}

export function callMath(writer: Writer, name: string, values: Value[]): Value {
  const operands = values.map(toNumber);
  const builtIn = Reflect.get(Math, name) as (...operands: number[]) => number;
  const needed = ['min', 'max', 'hypot'].includes(name) ? 1 : builtIn.length;
  const translate = FUNCTIONS.get(name);
  if (!translate || operands.length < needed) {
    throw new Refusal(`Math.${name} needs ${needed === 1 ? 'an argument' : 'two arguments'}`);
  }
  const constants = operands.map(constantOf).filter((constant) => constant !== undefined);
  if (constants.length === operands.length) return literal(builtIn(...constants));
  return translate(writer, ...operands);
}
