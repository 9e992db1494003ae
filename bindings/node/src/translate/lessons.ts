// What one pass over a kernel tells the next.
//
// A variable's type depends on assignments further down, and its range at the top of a loop on the
// loop's body. So a kernel is translated again and again, starting from optimistic assumptions,
// until a whole pass learns nothing new.

import { fits32Bits, hull, I32, narrow, span, within, type Range } from './range';
import type { Numeric, Slice } from './value';

/**
 * How a number is held. Each can hold all before it. A `wide` whole number may outgrow an i32, and
 * a `huge` one may outgrow SAFE. Both are kept as an i32 and as an f64, and the engine drops the
 * copy that nothing reads.
 */
export const HOLDINGS = ['unset', 'bool', 'int', 'wide', 'huge', 'real'] as const;
export type Holding = (typeof HOLDINGS)[number];

/**
 * A number is the length of a vector. A list has the slices that an array variable may be, and
 * the variable is then held as a position in the list and the slice's indices.
 */
export type Form = Holding | number | Slice[];

/** A whole variable may be -0; a float variable also needs its value as an f64, ends a loop, or is a long sum. */
type Need = 'signed zero' | 'double' | 'counter' | 'sum';

const UNLIMITED = span(-Infinity, Infinity);
/** A variable's limits are given up when they have grown this many times. */
const MOST_GROWTHS = 3;

/** A loop that has more rounds is not followed round by round, since each takes a pass. */
const MOST_FOLLOWED_ROUNDS = 32;

/** The assignments to one variable. Those that only add to it are told apart from the rest. */
export class Tally {
  /** Whether loops add whole numbers to it, and whether they assign it anything else. */
  isStepped = false;
  isSetInLoop = false;
  private starts?: Range;
  private growth = span(0);

  /** Every value of the variable is in this range. */
  get limits(): Range {
    const { starts = UNLIMITED, growth } = this;
    return { low: starts.low + growth.low, high: starts.high + growth.high };
  }

  /** The assignment is made at most `times` after the declaration. */
  add(key: string, value: Numeric, times: number, isInLoop: boolean): void {
    const step = value.offsets?.find(({ variable }) => variable === key)?.range;
    if (step) {
      const { low, high } = this.growth;
      this.growth = {
        low: step.low < 0 ? low + times * step.low : low,
        high: step.high > 0 ? high + times * step.high : high,
      };
    } else {
      const range = value.kind === 'whole' ? value.range : UNLIMITED;
      this.starts = hull(range, this.starts ?? range);
    }
    if (isInLoop) this[step ? 'isStepped' : 'isSetInLoop'] = true;
  }
}

/** Keys name a place in the JavaScript, and are the same in every pass. */
export class Lessons {
  readonly holdings = new Map<string, Form>();
  readonly loopRanges = new Map<string, Range>();
  /**
   * Whether a float variable is a counter, and so an f64: loops only add whole numbers to it, or a
   * loop steps it up to a bound.
   */
  readonly counters = new Map<string, boolean>();
  /** The keys of the kernel's own typed arrays, whose positions here give their names. */
  readonly arrays: string[] = [];
  /** Whether the kernel ever asks if something is `undefined`. */
  tracksUndefined = false;
  learned = false;
  /** The loop that is followed, and the passes that have each added a round and nothing else. */
  private followed?: { loop: string; rounds: number; hasGrown: boolean };
  private readonly needs = new Set<string>();
  private readonly limits = new Map<string, { range: Range; growths: number }>();

  /** Ends a pass, and returns whether another is needed. */
  endPass(): boolean {
    const { followed, learned } = this;
    const isNeeded = learned || followed?.hasGrown === true;
    if (followed) {
      followed.rounds = learned ? 0 : followed.rounds + 1;
      followed.hasGrown = false;
    }
    this.learned = false;
    return isNeeded;
  }

  /**
   * Some ranges never settle, as the ends of a binary search with a fixed count of rounds do not.
   * Each pass takes them one round further, so as many passes as rounds cover them. That holds only
   * while nothing else changes, so it is for one loop alone. Returns whether this is the loop.
   */
  follow(loop: string, mostRounds: number, key: string, range: Range): boolean {
    if (mostRounds > MOST_FOLLOWED_ROUNDS || !within(range, I32)) return false;
    const followed = (this.followed ??= { loop, rounds: 0, hasGrown: false });
    if (followed.loop === loop && followed.rounds < mostRounds) {
      const place = `${loop} ${key}`;
      this.loopRanges.set(place, hull(range, this.loopRanges.get(place) ?? range));
      followed.hasGrown = true;
    }
    return followed.loop === loop;
  }

  trackUndefined(): void {
    this.learned ||= !this.tracksUndefined;
    this.tracksUndefined = true;
  }

  has(need: Need, key: string): boolean {
    return this.needs.has(`${need} ${key}`);
  }

  note(need: Need, key: string): void {
    this.learned ||= !this.has(need, key);
    this.needs.add(`${need} ${key}`);
  }

  /** The part of `range` that the variable can reach. */
  limit(key: string, range: Range): Range {
    return narrow(range, this.limits.get(key)?.range ?? UNLIMITED);
  }

  learnFrom(key: string, tally: Tally): void {
    if (this.holdings.get(key) === 'real') {
      const known = this.counters.get(key);
      const isStepped = tally.isStepped && !tally.isSetInLoop && known !== false;
      const isCounter = isStepped || this.has('counter', key);
      this.learned ||= isCounter !== (known ?? false);
      if (isCounter || known) this.counters.set(key, isCounter);
      return;
    }
    const assumed = this.limits.get(key);
    if (assumed && within(tally.limits, assumed.range)) return;
    const range = hull(tally.limits, assumed?.range ?? tally.limits);
    const growths = assumed ? assumed.growths + 1 : 0;
    const isUseful = growths < MOST_GROWTHS && fits32Bits(range);
    this.limits.set(key, { range: isUseful ? range : UNLIMITED, growths });
    this.learned ||= assumed !== undefined;
  }
}
