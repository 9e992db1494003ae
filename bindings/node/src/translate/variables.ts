// Variables that change, and the ranges of those that hold whole numbers.

import { absence, withAbsence } from './absence';
import { wholeOfDouble } from './arithmetic';
import { isArray, load, ofChosen, slicesOf } from './arrays';
import { toBool, toInt32, toNumber } from './conversions';
import { HOLDINGS, Tally, type Form, type Holding, type Lessons } from './lessons';
import { binary } from './operators';
import { requireExact } from './prelude';
import { holdsZero, hull, I32, narrow, SAFE, span, within, type Range } from './range';
import { Refusal } from './source';
import type { Node } from './syntax';
import { bool, double, doubleOf, integer, isUndefined, needsDouble, NOTHING } from './value';
import { real, refuse, vector, whole, withSignedZero } from './value';
import type { ArrayValue, Bound, Numeric, Slice, Value, Whole } from './value';
import { tuple, type Writer } from './writer';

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
  if (value.kind === 'bool') return 'bool';
  if (value.kind === 'real') return 'real';
  if (value.kind !== 'whole') refuse(value, 'a number');
  if (!within(value.range, SAFE)) return 'huge';
  return within(value.range, I32) && !value.signedZero ? 'int' : 'wide';
}

/** The key of the variable that an item or a coordinate belongs to. */
function rootOf(key: string): string {
  return key.replace(/[[@].*/, '');
}

type Part = [name: string, type: string, code: string];

export class Variables {
  flow: Flow = new Map();
  /** The most times that any point so far is reached. */
  mostRounds = 1;
  /** The loops around this point, with the most rounds of each. */
  private readonly loops: { node: Node; rounds: number }[] = [];
  /** How many loops are around each variable's declaration. */
  private readonly depths = new Map<string, number>();
  private readonly tallies = new Map<string, Tally>();
  /** The `unrounded` form of a float variable's last assignment, while no other can come between. */
  private readonly unrounded = new Map<string, () => string | undefined>();

  constructor(
    private readonly writer: Writer,
    private readonly lessons: Lessons,
    private readonly hasDoubles: boolean,
  ) {}

  get loopDepth(): number {
    return this.loops.length;
  }

  /** Declares a variable. One that is `undefined` reads as zeros. */
  declare(key: string, hint: string, value: Value = NOTHING): Variable {
    const variable = { key, name: this.writer.fresh(hint) };
    this.depths.set(key, this.loopDepth);
    for (const part of this.allParts(variable, value)) this.writer.variable(...part);
    return variable;
  }

  store(variable: Variable, value: Value): void {
    const parts = this.allParts(variable, value);
    const names = parts.map(([name]) => name);
    if (parts.length > 0) this.writer.assign(names, tuple(parts.map(([, , code]) => code)));
    const precise = `${variable.name}_f64`;
    if (this.hasDoubles || !names.includes(precise) || !this.counts(variable, value)) return;
    this.writer.write(requireExact(precise));
  }

  read(variable: Variable): Value {
    const value = this.readPresent(variable);
    return this.hasFlag(variable) ? withAbsence(value, `${variable.name}_absent`) : value;
  }

  /** The outermost loop since the variable was declared, and the most times that this is reached. */
  loopsAround(variable: Variable): [Node | undefined, number] {
    const depth = this.depthOf(variable);
    return [this.loops.at(depth)?.node, this.roundsFrom(depth)];
  }

  /** Whether it is a float, and no counter. */
  isPlainFloat(variable: Variable): boolean {
    return this.holding(variable) === 'real' && !this.lessons.counters.get(variable.key);
  }

  /** Learns from all the assignments of the pass. */
  finish(): void {
    for (const [key, tally] of this.tallies) this.lessons.learnFrom(key, tally);
  }

  /** Goes on in the knowledge that the bounds hold. */
  assume(bounds: Bound[] = []): void {
    for (const { variable, range } of bounds) {
      this.setRange(variable, narrow(this.flow?.get(variable) ?? range, range));
    }
  }

  /** Widens the flow by what earlier passes saw come round this loop. */
  enterLoop(loop: string, node: Node, rounds: number): void {
    this.loops.push({ node, rounds });
    this.mostRounds = Math.max(this.mostRounds, this.roundsFrom(0));
    for (const [key, range] of this.flow ?? []) {
      const seen = this.lessons.loopRanges.get(`${loop} ${key}`);
      if (seen) this.setRange(key, hull(range, seen));
    }
  }

  /** Learns from the flow at the bottom of a loop. An end that moves twice is given up. */
  repeatLoop(loop: string, top: Flow): void {
    const mostRounds = this.loops.pop()?.rounds ?? Infinity;
    for (const [key, assumed] of top ?? []) {
      const range = this.flow?.get(key);
      if (!range || within(range, assumed)) continue;
      const seen = this.lessons.loopRanges.get(`${loop} ${key}`);
      const mayFollow = seen && this.tallies.get(key)?.isSetInLoop;
      if (mayFollow && this.lessons.follow(loop, mostRounds, key, range)) continue;
      const widened = seen && {
        low: range.low < assumed.low ? -Infinity : seen.low,
        high: range.high > assumed.high ? Infinity : seen.high,
      };
      this.lessons.loopRanges.set(`${loop} ${key}`, widened ?? range);
      this.lessons.learned = true;
    }
  }

  private roundsFrom(depth: number): number {
    return this.loops.slice(depth).reduce((product, { rounds }) => product * rounds, 1);
  }

  /** Whether the assignment is a step of a counter. */
  private counts({ key }: Variable, value: Value): boolean {
    if (value.kind === 'whole') return !!value.offsets?.some(({ variable }) => variable === key);
    return this.lessons.counters.get(key) === true;
  }

  private hasFlag({ key }: Variable): boolean {
    return this.writer.tracksUndefined && this.depths.has(key);
  }

  private readPresent(variable: Variable): Value {
    const { key, name } = variable;
    const holding = this.holding(variable);
    if (typeof holding === 'number') {
      return vector(Array.from({ length: holding }, (_, i) => this.read(item(variable, i))));
    }
    if (Array.isArray(holding)) return this.readArray(variable, holding);
    if (holding === 'unset') return integer(0);
    if (holding === 'bool') return bool(name);
    const offsets = [{ variable: key, range: span(0) }];
    if (holding !== 'real') return { ...this.readWhole(variable, holding), variable: key, offsets };
    if (this.lessons.counters.get(key)) return { ...double(`${name}_f64`), offsets };
    const precise = this.lessons.has('double', key) ? `${name}_f64` : undefined;
    if (this.lessons.has('sum', key)) {
      return {
        ...real(`real(f32(${name}_f64))`),
        double: precise,
        unrounded: `${name}_f64`,
        offsets,
      };
    }
    return { ...real(name), double: precise, unrounded: this.unrounded.get(key)?.(), offsets };
  }

  private readWhole({ key, name }: Variable, holding: Holding): Whole {
    let range = this.lessons.limit(key, this.flow?.get(key) ?? span(0));
    if (holding !== 'huge') range = narrow(range, holding === 'int' ? I32 : SAFE);
    const precise = `${name}_f64`;
    const mayBeRounded = holding === 'huge' && within(range, SAFE);
    const value = mayBeRounded ? wholeOfDouble(precise, range) : whole(name, range, precise);
    const isSigned = holdsZero(range) && this.lessons.has('signed zero', key);
    return isSigned && holding !== 'int' ? withSignedZero(value, precise) : value;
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

  private depthOf({ key }: Variable): number {
    return this.depths.get(rootOf(key)) ?? 0;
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
    const depthOf = ({ local }: Slice) => local?.loopDepth ?? 0;
    if (Math.max(...slicesOf(array).map(depthOf)) > this.depthOf(variable)) {
      throw new Refusal('a typed array that is made in a loop cannot be kept outside that loop');
    }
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

  /** As `parts`, with the flag that says whether the variable is `undefined`. */
  private allParts(variable: Variable, value: Value): Part[] {
    const parts = this.parts(variable, isUndefined(value) ? this.zero(variable) : value);
    if (!this.hasFlag(variable)) return parts;
    return [...parts, [`${variable.name}_absent`, 'bool', absence(value).code]];
  }

  /** Notes an assignment, and returns the number with what is known of all the variable's values. */
  private record(variable: Variable, value: Numeric): Numeric {
    const { key } = variable;
    const tally = this.tallies.get(key) ?? new Tally();
    this.tallies.set(key, tally);
    tally.add(
      key,
      value,
      this.roundsFrom(this.depthOf(variable)),
      this.loopDepth > this.depthOf(variable),
    );
    if (value.kind === 'real') return value;
    if (value.signedZero) this.lessons.note('signed zero', key);
    return { ...value, range: this.lessons.limit(key, value.range) };
  }

  /** It is not carried round a loop, where it would cost ordinary kernels an f64 sum. */
  private keepUnrounded({ key, name }: Variable, value: Numeric): void {
    this.unrounded.delete(key);
    if (value.kind !== 'real' || !value.unrounded) return;
    const kept = this.writer.keep(name, 'f64', value.unrounded);
    const [isInScope, depth] = [this.writer.watchScope(), this.loopDepth];
    this.unrounded.set(key, () => (isInScope() && this.loopDepth === depth ? kept : undefined));
  }

  private numberParts({ key, name }: Variable, holding: Holding, value: Numeric): Part[] {
    if (holding !== 'real' && value.kind === 'whole') {
      const int: Part = [name, 'i32', value.int];
      return holding === 'int' ? [int] : [int, [`${name}_f64`, 'f64', doubleOf(value)]];
    }
    const precise: Part = [`${name}_f64`, 'f64', doubleOf(value)];
    if (this.lessons.counters.get(key)) return [precise];
    if (value.double ?? needsDouble(value)) this.lessons.note('double', key);
    if (this.lessons.has('sum', key)) {
      return [value.kind === 'real' && value.sum ? [`${name}_f64`, 'f64', value.sum] : precise];
    }
    const rounded: Part = [name, 'real', value.real];
    return this.lessons.has('double', key) ? [rounded, precise] : [rounded];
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
    const isFlag = value.kind === 'bool' && (holding === 'unset' || holding === 'bool');
    const number = toNumber(value);
    const limited = this.record(variable, number);
    const needed = holdingOf(isFlag ? value : limited);
    if (HOLDINGS.indexOf(needed) > HOLDINGS.indexOf(holding)) {
      this.hold(variable, (holding = needed));
    }
    if (isFlag) return [[variable.name, 'bool', value.code]];
    if (holding !== 'real' && limited.kind === 'whole') this.setRange(variable.key, limited.range);
    this.keepUnrounded(variable, number);
    return this.numberParts(variable, holding, number);
  }
}
