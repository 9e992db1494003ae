// JavaScript's `undefined`. Where a value may be undefined it is a zero, with a test beside it.

import { isOutside } from './arrays';
import { bool, integer, isUndefined, vector, type Bool, type Value } from './value';

/** A test of whether the value is `undefined`. */
export function absence(value: Value): Bool {
  if ('absent' in value && value.absent) return bool(value.absent);
  if (value.kind === 'slice' && value.indices.length > 0) return bool(isOutside(value));
  const known = isUndefined(value);
  return { ...bool(String(known)), known };
}

export function withAbsence(value: Value, absent: string): Value {
  const isData = /^(bool|whole|real|vector|slice|choice)$/.test(value.kind);
  return isData ? ({ ...value, absent } as Value) : value;
}

/** What stands for `undefined` where the other choice is `model`. */
export function zeroLike(model: Value): Value {
  if (model.kind === 'vector') return vector(model.items.map(zeroLike));
  if (model.kind === 'bool') return bool('false');
  return model.kind === 'whole' || model.kind === 'real' ? integer(0) : model;
}
