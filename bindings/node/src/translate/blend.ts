// `test ? a : b`, for values that have been read already.

import { hull } from './range';
import { asNumber, bool, constantOf, double, doubleOf, hasSignedZero, needsDouble } from './value';
import { real, refuse, vector, whole, withSignedZero } from './value';
import type { Bool, Numeric, Value } from './value';

function blendNumbers(test: Bool, x: Numeric, y: Numeric): Numeric {
  // A choice between two literals would otherwise take its type from its surroundings.
  const typed = constantOf(x) === undefined || constantOf(y) === undefined;
  const choice = (type: string, a: string, b: string) =>
    `${typed ? '' : type}(${test.code} ? ${a} : ${b})`;
  const precise = choice('', doubleOf(x), doubleOf(y));
  const offsets = x.offsets?.flatMap(({ variable, range }) => {
    const other = y.offsets?.find((offset) => offset.variable === variable);
    return other ? { variable, range: hull(range, other.range) } : [];
  });
  if (x.kind === 'whole' && y.kind === 'whole') {
    const result = whole(choice('i32', x.int, y.int), hull(x.range, y.range), precise);
    return { ...([x, y].some(hasSignedZero) ? withSignedZero(result, precise) : result), offsets };
  }
  if ([x, y].every((side) => side.kind === 'whole' || needsDouble(side))) {
    return { ...double(precise), offsets };
  }
  const keepsDouble = [x, y].some((side) => side.double ?? needsDouble(side));
  const result = real(choice('real', x.real, y.real));
  return { ...result, double: keepsDouble ? precise : undefined, offsets };
}

type Blend = (test: Bool, a: Value, b: Value) => Value;

/** `blendItems` chooses between two items of small arrays. */
export function blend(test: Bool, a: Value, b: Value, blendItems: Blend = blend): Value {
  if (a.kind === 'bool' && b.kind === 'bool') return bool(`(${test.code} ? ${a.code} : ${b.code})`);
  if (a.kind !== 'vector') return blendNumbers(test, asNumber(a), asNumber(b));
  if (b.kind !== 'vector' || b.items.length !== a.items.length) {
    refuse(b, `an Array(${a.items.length}) on both sides`);
  }
  return vector(a.items.map((item, i) => blendItems(test, item, b.items[i])));
}
