// The functions of JavaScript's Math.

import { applyToFloats, folded, roundQuotient, wholeOfDouble, withSize } from './arithmetic';
import { toFloat32, toInt32, toNumber } from './conversions';
import { binary } from './operators';
import { corners, I32, magnitude, span } from './range';
import { Refusal } from './source';
import { constantOf, doubleOf, hasSignedZero, isInt, literal, real, whole } from './value';
import { sizeOf, withSignedZero, type Numeric, type Real, type Value } from './value';
import type { Writer } from './writer';

type Translate = (writer: Writer, ...operands: Numeric[]) => Value;

/** These have the same name and meaning in the Lockstep language. */
const SAME = `acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh
  sqrt tan tanh`.split(/\s+/);

/** `result` is `value` without its fraction. */
function integral(result: Real, value: Numeric): Real {
  return { ...withSize(result, sizeOf(value) + 1), isIntegral: true };
}

function sameNamed(name: string): Translate {
  return (_, x) => {
    const size = name === 'sqrt' ? Math.sqrt(sizeOf(x)) : Infinity;
    return withSize(real(`${name}(${x.real})`), name === 'sin' || name === 'cos' ? 1 : size);
  };
}

function rounding(name: 'floor' | 'ceil' | 'trunc'): Translate {
  return (_, value) => {
    if (value.kind === 'whole') return value;
    if (value.quotient) return roundQuotient(name, ...value.quotient);
    return integral(
      applyToFloats((x) => `${name}(${x})`, value),
      value,
    );
  };
}

/** Halves go up. Adding a half first would round numbers just below a half up too. */
function round(writer: Writer, value: Numeric): Numeric {
  if (value.kind === 'whole') return value;
  const code = (x: string) => `(ceil(${x}) - (ceil(${x}) - 0.5 > ${x} ? 1.0 : 0.0))`;
  const frozen = writer.freeze(value);
  if (frozen.quotient) return applyToFloats((x, y) => code(`(${x} / ${y})`), ...frozen.quotient);
  return integral(applyToFloats(code, frozen), value);
}

function abs(value: Numeric): Numeric {
  if (value.kind === 'real')
    return withSize(
      applyToFloats((x) => `abs(${x})`, value),
      sizeOf(value),
    );
  const double = `abs(${doubleOf(value)})`;
  const range = span(0, magnitude(value.range));
  return isInt(value) ? whole(`abs(${value.int})`, range) : wholeOfDouble(double, range);
}

function sign(value: Numeric): Numeric {
  if (!isInt(value)) return { ...real(`sign(${value.real})`), isIntegral: true, size: 1 };
  const result = whole(`sign(${value.int})`, span(-1, 1));
  return value.signedZero ? withSignedZero(result, `sign(${doubleOf(value)})`) : result;
}

function extreme(name: 'min' | 'max'): Translate {
  const code = (x: string, y: string) => `${name}(${x}, ${y})`;
  return (_, ...operands) =>
    operands.reduce((a, b) => {
      if (a.kind === 'real' || b.kind === 'real') return applyToFloats(code, a, b);
      const double = code(doubleOf(a), doubleOf(b));
      const range = corners(a.range, b.range, (x, y) => Math[name](x, y));
      const result =
        isInt(a) && isInt(b) ? whole(code(a.int, b.int), range) : wholeOfDouble(double, range);
      return [a, b].some(hasSignedZero) ? withSignedZero(result, double) : result;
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
  ...SAME.map((name): [string, Translate] => [name, sameNamed(name)]),
  ['abs', (_, x) => abs(x)],
  ['atan2', (_, y, x) => real(`atan2(${y.real}, ${x.real})`)],
  ['ceil', rounding('ceil')],
  ['clz32', clz32],
  ['floor', rounding('floor')],
  ['fround', (_, x) => toFloat32(x)],
  ['hypot', (_, x, ...rest) => rest.reduce((a, b) => real(`hypot(${a.real}, ${b.real})`), abs(x))],
  ['imul', (_, a, b) => whole(`(${toInt32(a).int} * ${toInt32(b).int})`, I32)],
  ['max', extreme('max')],
  ['min', extreme('min')],
  ['pow', (_, base, exponent) => binary('**', base, exponent)],
  ['round', round],
  ['sign', (_, x) => sign(x)],
  ['trunc', rounding('trunc')],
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
  if (name !== 'pow' && constants.length === operands.length)
    return folded(builtIn(...constants), operands);
  return translate(writer, ...operands);
}
