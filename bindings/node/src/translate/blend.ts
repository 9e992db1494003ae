// `test ? a : b`, for values that have been read already.

import { hull } from './range';
import { asNumber, bool, constantOf, real, refuse, vector, whole } from './value';
import type { Bool, Numeric, Value } from './value';

function blendNumbers(test: Bool, x: Numeric, y: Numeric): Numeric {
  // A choice between two literals would otherwise take its type from its surroundings.
  const typed = constantOf(x) === undefined || constantOf(y) === undefined;
  const code = `${typed ? '' : 'f32'}(${test.code} ? ${x.real} : ${y.real})`;
  if (x.kind === 'real' || y.kind === 'real') return real(code);
  const int = `${typed ? '' : 'i32'}(${test.code} ? ${x.int} : ${y.int})`;
  return whole(int, hull(x.range, y.range), code);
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
