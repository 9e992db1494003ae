// JavaScript's operators, on values of any kind.

import { absence, withAbsence, zeroLike } from './absence';
import { ARITHMETIC, arithmetic, negate } from './arithmetic';
import { isArray, load } from './arrays';
import { BITWISE, bitwise, shift, unsigned } from './bitwise';
import { blend } from './blend';
import { toBool, toInt32, toNumber } from './conversions';
import { span, U32, within } from './range';
import { Refusal } from './source';
import { bool, constantOf, doubleOf, integer, isInt, isUndefined, needsDouble } from './value';
import { refuse, vector, type Bool, type Bound, type Numeric, type Value } from './value';

export function not(value: Bool): Bool {
  const { code, whenTrue, whenFalse, known } = value;
  const opposite = known === undefined ? known : !known;
  return { ...bool(`(!${code})`), whenTrue: whenFalse, whenFalse: whenTrue, known: opposite };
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

/** The code of both, in the cheapest type that compares them exactly. */
function comparable(a: Numeric, b: Numeric): string[] {
  if (isInt(a) && isInt(b)) return [a.int, b.int];
  const sides = [a, b];
  const wholes = sides.filter((side) => side.kind === 'whole');
  if (wholes.filter(({ range }) => within(range, U32)).length === 2) return wholes.map(unsigned);
  // Against a float, a constant is a float too.
  const counts = (side: Numeric) => wholes.length === 2 || constantOf(side) === undefined;
  return sides.filter(counts).some(needsDouble) ? sides.map(doubleOf) : [a.real, b.real];
}

function compare(operator: string, a: Numeric, b: Numeric): Bool {
  const result = bool(`(${comparable(a, b).join(` ${operator} `)})`);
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

function selectPresent(test: Bool, first: Value, second: Value): Value {
  if (isArray(first) && isArray(second)) return { kind: 'choice', test, first, second };
  const length = [first, second].find((side) => side.kind === 'vector')?.items.length;
  return blend(test, load(first, length), load(second, length), select);
}

/** `test ? first : second` */
export function select(test: Bool, first: Value, second: Value): Value {
  if (isUndefined(first) && isUndefined(second)) return first;
  const standIn = (side: Value, other: Value) => (isUndefined(side) ? zeroLike(other) : side);
  const chosen = selectPresent(test, standIn(first, second), standIn(second, first));
  const [a, b] = [absence(first), absence(second)];
  if (a.known === false && b.known === false) return chosen;
  return withAbsence(chosen, `(${test.code} ? ${a.code} : ${b.code})`);
}
