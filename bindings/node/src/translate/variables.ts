// Variables that change, and the ranges of those that hold whole numbers.
//
// A variable's type depends on assignments further down, and its range at the top of a loop on the
// loop's body. So a kernel is translated again and again, starting from hopeful guesses, until a
// whole pass learns nothing new.

import { isArray, load, ofChosen, slicesOf } from './arrays';
import { binary, toBool, toInt32, toNumber } from './operators';
import { hull, I32, narrow, span, within, type Range } from './range';
import { bool, integer, real, refuse, vector, whole } from './value';
import type { ArrayValue, Bound, Slice, Value } from './value';
import { tuple, type Writer } from './writer';

/**
 * How a number is held. Each can hold all before it. `wide` is a whole number that may outgrow an
 * i32, and is kept both ways; the engine drops the copy that nothing reads.
 */
const HOLDINGS = ['unset', 'bool', 'int', 'wide', 'real'] as const;
type Holding = (typeof HOLDINGS)[number];

/**
 * A number is the length of a vector. A list has the slices that an array variable may be, and
 * the variable is then held as a position in the list and the slice's indices.
 */
type Form = Holding | number | Slice[];

/** What earlier passes found, by keys that name a place in the JavaScript. */
export class Lessons {
  readonly holdings = new Map<string, Form>();
  readonly loopRanges = new Map<string, Range>();
  learned = false;
}

export interface Variable {
  key: string;
  name: string;
}

/** The range of each variable at a point in the code, or null if nothing gets there. */
export type Flow = ReadonlyMap<string, Range> | null;

export function join(a: Flow, b: Flow): Flow {
  if (!a || !b) return a ?? b;
  const joined = new Map(a);
  for (const [key, range] of b) joined.set(key, hull(range, a.get(key) ?? range));
  return joined;
}

export function item(variable: Variable, index: number): Variable {
  return { key: `${variable.key}[${index}]`, name: `${variable.name}_${index}` };
}

/** One of the whole numbers that hold an array variable: an index, or which slice it is. */
function coordinate({ key, name }: Variable, axis: number | 'which'): Variable {
  return { key: `${key}@${axis}`, name: `${name}_at_${axis}` };
}

function holdingOf(value: Value): Holding {
  if (value.kind === 'whole') return within(value.range, I32) ? 'int' : 'wide';
  return value.kind === 'bool' || value.kind === 'real' ? value.kind : refuse(value, 'a number');
}

type Part = [name: string, type: string, code: string];

export class Variables {
  flow: Flow = new Map();

  constructor(
    private readonly writer: Writer,
    private readonly lessons: Lessons,
  ) {}

  /** Declares a variable, which starts as zeros if it is given no value. */
  declare(key: string, hint: string, value?: Value): Variable {
    const variable = { key, name: this.writer.fresh(hint) };
    for (const part of this.parts(variable, value ?? this.zero(variable))) {
      this.writer.variable(...part);
    }
    return variable;
  }

  store(variable: Variable, value: Value): void {
    const parts = this.parts(variable, value);
    const names = parts.map(([name]) => name);
    this.writer.assign(names, tuple(parts.map(([, , code]) => code)));
  }

  read(variable: Variable): Value {
    const { key, name } = variable;
    const holding = this.holding(variable);
    if (typeof holding === 'number') {
      return vector(Array.from({ length: holding }, (_, i) => this.read(item(variable, i))));
    }
    if (Array.isArray(holding)) return this.readArray(variable, holding);
    if (holding === 'unset') return integer(0);
    if (holding === 'bool') return bool(name);
    if (holding === 'real') return real(name);
    const range = this.flow?.get(key) ?? span(0);
    const value = whole(name, holding === 'int' ? narrow(range, I32) : range, `${name}_real`);
    return { ...value, variable: key };
  }

  /** Goes on in the knowledge that the bounds hold. */
  assume(bounds: Bound[] = []): void {
    for (const { variable, range } of bounds) {
      this.setRange(variable, narrow(this.flow?.get(variable) ?? range, range));
    }
  }

  /** Widens the flow by what earlier passes saw come round this loop. */
  enterLoop(loop: string): void {
    for (const [key, range] of this.flow ?? []) {
      const seen = this.lessons.loopRanges.get(`${loop} ${key}`);
      if (seen) this.setRange(key, hull(range, seen));
    }
  }

  /** Learns from the flow at the bottom of a loop. An end that moves twice is given up. */
  repeatLoop(loop: string, top: Flow): void {
    for (const [key, assumed] of top ?? []) {
      const range = this.flow?.get(key);
      if (!range || within(range, assumed)) continue;
      const seen = this.lessons.loopRanges.get(`${loop} ${key}`);
      const widened = seen && {
        low: range.low < assumed.low ? -Infinity : seen.low,
        high: range.high > assumed.high ? Infinity : seen.high,
      };
      this.lessons.loopRanges.set(`${loop} ${key}`, widened ?? range);
      this.lessons.learned = true;
    }
  }

  private readArray(variable: Variable, slices: Slice[]): ArrayValue {
    const at = (axis: number | 'which') => toInt32(this.read(coordinate(variable, axis)));
    return slices
      .map((slice): ArrayValue => ({ ...slice, indices: slice.indices.map((_, axis) => at(axis)) }))
      .reduceRight((second, first, i) => {
        const test = toBool(binary('==', at('which'), integer(i)));
        return { kind: 'choice', test, first, second };
      });
  }

  private holding(variable: Variable): Form {
    return this.lessons.holdings.get(variable.key) ?? 'unset';
  }

  private hold(variable: Variable, holding: Form): void {
    this.lessons.holdings.set(variable.key, holding);
    this.lessons.learned = true;
  }

  private setRange(key: string, range: Range): void {
    this.flow &&= new Map(this.flow).set(key, range);
  }

  private zero(variable: Variable): Value | undefined {
    const holding = this.holding(variable);
    if (holding === 'unset') return undefined;
    if (Array.isArray(holding)) {
      return { ...holding[0], indices: holding[0].indices.map(() => integer(0)) };
    }
    if (typeof holding !== 'number') return holding === 'bool' ? bool('false') : integer(0);
    const zeros = Array.from({ length: holding }, (_, i) => this.zero(item(variable, i)));
    return vector(zeros.map((zero) => zero ?? integer(0)));
  }

  private arrayParts(variable: Variable, known: Slice[], array: ArrayValue): Part[] {
    const slices = [...known];
    const positionOf = ({ name, indices }: Slice) =>
      slices.findIndex((slice) => slice.name === name && slice.indices.length === indices.length);
    for (const slice of slicesOf(array)) if (positionOf(slice) < 0) slices.push(slice);
    if (slices.length > known.length) this.hold(variable, slices);
    const which = ofChosen(array, (slice) => integer(positionOf(slice)));
    const depth = Math.max(...slices.map(({ indices }) => indices.length));
    const indices = Array.from({ length: depth }, (_, axis) =>
      ofChosen(array, (slice) => slice.indices[axis] ?? integer(0)),
    );
    return [
      ...this.parts(coordinate(variable, 'which'), which),
      ...indices.flatMap((index, axis) => this.parts(coordinate(variable, axis), index)),
    ];
  }

  /** The Lockstep variables behind this one, each with its share of `given`. */
  private parts(variable: Variable, given: Value | undefined): Part[] {
    if (!given) return [];
    let holding = this.holding(variable);
    if (holding === 'unset' || Array.isArray(holding)) {
      if (isArray(given))
        return this.arrayParts(variable, holding === 'unset' ? [] : holding, given);
      // Once it is given data, any row that it is given stands for data too.
      holding = 'unset';
    }
    const value = load(given, typeof holding === 'number' ? holding : undefined);
    if (holding === 'unset' && value.kind === 'vector') {
      this.hold(variable, (holding = value.items.length));
    }
    if (typeof holding === 'number') {
      if (value.kind !== 'vector' || value.items.length !== holding) {
        refuse(value, `an Array(${holding})`);
      }
      return value.items.flatMap((each, i) => this.parts(item(variable, i), each));
    }
    const needed = holdingOf(value);
    if (HOLDINGS.indexOf(needed) > HOLDINGS.indexOf(holding)) {
      this.hold(variable, (holding = needed));
    }
    if (holding === 'bool' && value.kind === 'bool') return [[variable.name, 'bool', value.code]];
    const number = toNumber(value);
    if (holding === 'real' || number.kind === 'real') return [[variable.name, 'f32', number.real]];
    this.setRange(variable.key, number.range);
    const int: Part = [variable.name, 'i32', number.int];
    return holding === 'int' ? [int] : [int, [`${variable.name}_real`, 'f32', number.real]];
  }
}
