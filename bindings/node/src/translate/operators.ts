// JavaScript's operators and conversions. Whole numbers stay exact; everything else is f32.

import { isArray, load } from './arrays';
import { blend } from './blend';
import { corners, hull, I32, magnitude, span, U32, within, type Range } from './range';
import { Refusal } from './source';
import {
  asNumber,
  bool,
  constantOf,
  integer,
  isInt,
  literal,
  real,
  refuse,
  vector,
  whole,
  type Bool,
  type Bound,
  type Numeric,
  type Value,
  type Whole,
} from './value';

export function toNumber(value: Value): Numeric {
  return asNumber(load(value));
}

export function toBool(value: Value): Bool {
  if (value.kind === 'bool') return value;
  const number = toNumber(value);
  const constant = constantOf(number);
  if (constant !== undefined) return bool(String(Boolean(constant)));
  return bool(isInt(number) ? `(${number.int} != 0)` : `(abs(${number.real}) > 0)`); // NaN is false
}

export function not(value: Bool): Bool {
  return { ...bool(`(!${value.code})`), whenTrue: value.whenFalse, whenFalse: value.whenTrue };
}

export function floorDivide(a: Whole, b: Whole): Numeric {
  const range = corners(a.range, b.range, (x, y) => Math.floor(x / y));
  return whole(`(${a.int} / ${b.int})`, range, `floor(${a.real} / ${b.real})`);
}

/** Drops the fraction. Numbers beyond an i32 saturate, unless they are sure to be whole. */
export function toInt32(value: Value): Whole {
  const number = toNumber(value);
  const constant = constantOf(number);
  if (constant !== undefined) return integer(constant | 0);
  if (number.kind === 'whole') return within(number.range, I32) ? number : whole(number.int, I32);
  if (!number.quotient) return whole(`i32(${number.real})`, I32);
  const [a, b] = number.quotient;
  if (a.range.low >= 0 && b.range.low > 0) return toInt32(floorDivide(a, b));
  return toInt32(floorDivide(toInt32(binary('-', a, remainder(a, b))), b));
}

/** An index, which need only be right once it is clamped to an array. */
export function toIndex(value: Value): Whole {
  const number = toNumber(value);
  const constant = constantOf(number);
  if (constant !== undefined) return integer(Math.min(Math.max(constant, 0), I32.high) | 0);
  if (number.kind === 'real') {
    return toInt32(number.quotient ? floorDivide(...number.quotient) : number);
  }
  // Nothing bounds an offset that a loop keeps adding to, but it takes 2^31 to make it wrap.
  const mayWrap = !within(number.range, I32) && Number.isFinite(magnitude(number.range));
  return toInt32(mayWrap ? real(number.real) : number);
}

function excludesZero(range: Range): boolean {
  return range.low > 0 || range.high < 0;
}

function divide(a: Numeric, b: Numeric): Numeric {
  const result = real(`(${a.real} / ${b.real})`);
  return isInt(a) && isInt(b) && excludesZero(b.range) ? { ...result, quotient: [a, b] } : result;
}

function remainder(a: Numeric, b: Numeric): Numeric {
  if (a.kind !== 'whole' || !isInt(b) || !excludesZero(b.range)) {
    return real(`rem(${a.real}, ${b.real})`);
  }
  const limit = magnitude(b.range) - 1;
  const range = span(0, Math.max(Math.min(a.range.low, 0), -limit), Math.min(a.range.high, limit));
  if (a.range.low >= 0 && b.range.low > 0) {
    if (within(a.range, I32)) return whole(`(${a.int} % ${b.int})`, range);
    if (within(a.range, U32)) return whole(`i32(${unsigned(a)} % ${unsigned(b)})`, range);
  }
  if (within(a.range, I32)) return whole(`rem(${a.int}, ${b.int})`, hull(range, span(0)));
  return real(`rem(${a.real}, ${b.real})`);
}

function power(base: Numeric, exponent: Numeric): Numeric {
  const times = constantOf(exponent);
  if (times === 2 || times === 3) {
    return arithmetic('*', times === 2 ? base : power(base, integer(2)), base);
  }
  if (constantOf(base) === 2 && isInt(exponent) && within(exponent.range, span(0, 30))) {
    return shift('<<', integer(1), exponent);
  }
  return real(`pow(${base.real}, ${exponent.real})`);
}

const ARITHMETIC: Record<string, (x: number, y: number) => number> = {
  '+': (x, y) => x + y,
  '-': (x, y) => x - y,
  '*': (x, y) => x * y,
  '/': (x, y) => x / y,
  '%': (x, y) => x % y,
  '**': (x, y) => x ** y,
};

function arithmetic(operator: string, a: Numeric, b: Numeric): Numeric {
  const [x, y] = [constantOf(a), constantOf(b)];
  if (x !== undefined && y !== undefined) return literal(ARITHMETIC[operator](x, y));
  if (operator === '/') return divide(a, b);
  if (operator === '%') return remainder(a, b);
  if (operator === '**') return power(a, b);
  const code = `(${a.real} ${operator} ${b.real})`;
  if (a.kind === 'real' || b.kind === 'real') return real(code);
  const range = corners(a.range, b.range, ARITHMETIC[operator]);
  return whole(`(${a.int} ${operator} ${b.int})`, range, code);
}

function unsigned(value: Whole): string {
  const constant = constantOf(value);
  return `u32(${constant === undefined ? value.int : constant >>> 0})`;
}

function shift(operator: string, a: Whole, count: Whole): Whole {
  const fixed = constantOf(count);
  if (fixed !== undefined) count = integer(fixed & 31);
  const counts = within(count.range, span(0, 31)) ? count.range : span(0, 31);
  const right = (x: number, bits: number) => Math.floor(x / 2 ** bits);
  if (operator === '>>>' && a.range.low < 0) {
    const code = `(${unsigned(a)} >> ${unsigned(count)})`;
    const values = a.range.high < 0 ? span(a.range.low >>> 0, a.range.high >>> 0) : U32;
    return whole(`i32${code}`, corners(values, counts, right), `f32${code}`);
  }
  if (operator !== '<<')
    return whole(`(${a.int} >> ${count.int})`, corners(a.range, counts, right));
  const range = corners(a.range, counts, (x, bits) => x * 2 ** bits);
  const code = `(${a.int} << ${count.int})`;
  if (range.low === range.high) return integer(range.low | 0);
  return whole(code, within(range, I32) ? range : I32);
}

const BITWISE: Record<string, (x: number, y: number) => number> = {
  '&': (x, y) => x & y,
  '|': (x, y) => x | y,
  '^': (x, y) => x ^ y,
};

function bitwise(operator: string, a: Whole, b: Whole): Whole {
  const [x, y] = [constantOf(a), constantOf(b)];
  if (x !== undefined && y !== undefined) return integer(BITWISE[operator](x, y));
  if (y === 0 && operator !== '&') return a;
  const code = `(${a.int} ${operator} ${b.int})`;
  const masks = [a, b].filter((side) => side.range.low >= 0).map((side) => side.range.high);
  if (operator === '&' && masks.length > 0) return whole(code, span(0, Math.min(...masks)));
  const { low, high } = hull(a.range, b.range);
  const limit = 2 ** (32 - Math.clz32(Math.max(high, ~low, 0)));
  return whole(code, span(low < 0 ? -limit : 0, limit - 1));
}

/** What `lesser + gap <= greater` says about whichever of them are variables. */
function ordering(lesser: Numeric, greater: Numeric, gap: number): Bound[] {
  if (lesser.kind === 'real' || greater.kind === 'real') return [];
  const bounds = [
    { variable: lesser.variable, range: span(-Infinity, greater.range.high - gap) },
    { variable: greater.variable, range: span(lesser.range.low + gap, Infinity) },
  ];
  return bounds.filter((bound): bound is Bound => bound.variable !== undefined);
}

function compare(operator: string, a: Numeric, b: Numeric): Bool {
  const exact = isInt(a) && isInt(b);
  const result = bool(
    exact ? `(${a.int} ${operator} ${b.int})` : `(${a.real} ${operator} ${b.real})`,
  );
  if (operator === '==' || operator === '!=') return result;
  const [lesser, greater] = operator.startsWith('<') ? [a, b] : [b, a];
  const gap = operator.endsWith('=') ? 0 : 1;
  return {
    ...result,
    whenTrue: ordering(lesser, greater, gap),
    whenFalse: ordering(greater, lesser, 1 - gap),
  };
}

export function binary(operator: string, left: Value, right: Value): Numeric | Bool {
  if (operator in ARITHMETIC) return arithmetic(operator, toNumber(left), toNumber(right));
  if (operator in BITWISE) return bitwise(operator, toInt32(left), toInt32(right));
  if (/^(<<|>>>?)$/.test(operator)) return shift(operator, toInt32(left), toInt32(right));
  if (/^[<>=!]/.test(operator))
    return compare(operator.slice(0, 2), toNumber(left), toNumber(right));
  throw new Refusal(`the operator "${operator}" cannot be used in a kernel`);
}

/** As binary(), but arithmetic on small arrays goes item by item, as in gpu.js's GPU modes. */
export function broadcast(operator: string, left: Value, right: Value): Value {
  const [a, b] = [load(left), load(right)];
  const model = a.kind === 'vector' ? a : b;
  if (model.kind !== 'vector' || !/^[-+*/]$/.test(operator)) return binary(operator, a, b);
  const { length } = model.items;
  const itemOf = (side: Value, i: number) => {
    if (side.kind !== 'vector') return side;
    return side.items.length === length ? side.items[i] : refuse(side, `an Array(${length})`);
  };
  return vector(model.items.map((_, i) => binary(operator, itemOf(a, i), itemOf(b, i))));
}

export function negate(value: Numeric): Numeric {
  const constant = constantOf(value);
  if (constant !== undefined) return literal(-constant);
  const code = `(-${value.real})`;
  if (value.kind === 'real') return real(code);
  const range = span(-value.range.high, -value.range.low);
  return { ...whole(`(-${value.int})`, range, code), real: code }; // which keeps JavaScript's -0
}

export function unary(operator: string, value: Value): Value {
  switch (operator) {
    case '!':
      return not(toBool(value));
    case '+':
      return toNumber(value);
    case '-':
      return value.kind === 'vector' ? broadcast('*', value, integer(-1)) : negate(toNumber(value));
    case '~':
      return binary('^', value, integer(-1));
    default:
      throw new Refusal(`the operator "${operator}" cannot be used in a kernel`);
  }
}

/** `test ? first : second` */
export function select(test: Bool, first: Value, second: Value): Value {
  if (isArray(first) && isArray(second)) return { kind: 'choice', test, first, second };
  const length = [first, second].find((side) => side.kind === 'vector')?.items.length;
  return blend(test, load(first, length), load(second, length), select);
}
