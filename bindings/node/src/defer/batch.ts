// Deferred calls that run together.
//
// Most programs never delete a texture, so nothing says which results are still needed, and storing
// them all would leave nothing to fuse. A batch runs every call, but stores only the results that
// are likely to be read. It keeps its inputs, and works out any other result again on demand.

import type { Handle, HostArray } from '../engine/addon';
import { bytesOf, copy, sameContents } from '../engine/arrays';
import { isBorrowed, type Executable } from '../engine/executable';
import type { Operand, Outcome, RunSettings } from '../engine/executable';
import { Resident } from '../engine/resident';
import { CallError, Deferred, type Call, type Callee, type Caller, type Source } from './call';
import { CallList } from './list';
import type { Plans } from './plans';

/** Each run costs the engine as much as a few hundred of the smallest steps. */
const [MOST_CALLS, MOST_SMALL_CALLS, SMALL_BYTES] = [1024, 4096, 2 ** 15];
const MOST_INPUTS = 64;
/** Of inputs, and of results that nothing has read: this many of the largest result, within limits. */
const [ROOM_IN_RESULTS, LEAST_ROOM, MOST_ROOM] = [16, 2 ** 26, 2 ** 30];
/** Up to these, a plan would cost more than it saves. */
const [FEW_CALLS, FEW_BYTES] = [4, 2 ** 20];

export class Batch implements Source {
  /** Some call was asynchronous, so the event loop should not wait for the batch. */
  isAsync = false;
  /** A bound on the operations of its asynchronous calls. */
  work = 0;
  hasStarted = false;
  private list = new CallList();
  private copies: HostArray[] = [];
  private bytes = 0;
  private largest = 0;
  private room = LEAST_ROOM;
  /** The results that are held but not stored, and one more until the first run has ended. */
  private dependants = 1;
  private replays = 0;

  constructor(
    private readonly plans: Plans,
    readonly settings: RunSettings,
  ) {}

  get isFull(): boolean {
    const { callees, inputs } = this.list;
    const most = this.largest > SMALL_BYTES ? MOST_CALLS : MOST_SMALL_CALLS;
    return callees.length >= most || inputs.length >= MOST_INPUTS || this.bytes >= this.room;
  }

  /** Takes the call's operands as they are now. */
  add(callee: Callee, operands: Operand[]): void {
    const { list } = this;
    list.begin(callee, callee.caller.count);
    for (let i = 0; i < operands.length; i++) {
      const operand = operands[i];
      if (typeof operand === 'object') list.places.push(this.take(operand));
      else list.numbers.push(Number(operand));
    }
  }

  /** Makes the next result of the last call. */
  addResult(shaped: Callee['results'][number]): Deferred {
    const { results } = this.list;
    const result = new Deferred(shaped, this, results.length);
    results.push(result);
    this.dependants++;
    this.bytes += shaped.bytes;
    if (shaped.bytes > this.largest) this.makeRoom(shaped.bytes);
    return result;
  }

  /** Runs every call. Returns the first failure, which its results hold too. */
  run(): Error | undefined {
    this.hasStarted = true;
    // Working out an input again shows what to keep, and may replace the plan that this would run.
    for (const input of this.list.inputs) if (input instanceof Deferred) input.provide();
    const failure = this.execute(this.list, this.chooseKept());
    this.leave();
    return failure;
  }

  /** The same, after the asynchronous calls made so far, and off the event loop. */
  async start(): Promise<Error | undefined> {
    this.hasStarted = true;
    const kept = this.chooseKept();
    try {
      const [executable, job] = this.lower(this.list, kept);
      await executable.start(job, (outcomes) => this.settle(executable, kept, outcomes));
      return undefined;
    } catch {
      return this.runOneByOne(this.list, kept);
    } finally {
      this.leave();
    }
  }

  compute(result: Deferred): void {
    result.isWanted = true;
    if (!this.hasStarted) {
      this.run();
      return;
    }
    this.dependants++;
    const kept = this.chooseNeighbours(result);
    this.execute(this.callsBehind(kept), kept);
    this.leave();
  }

  dismiss(result: Deferred): void {
    if (!result.isRead) this.bytes -= result.bytes;
    this.leave();
  }

  private makeRoom(largest: number): void {
    this.largest = largest;
    this.room = Math.min(Math.max(ROOM_IN_RESULTS * largest, LEAST_ROOM), MOST_ROOM);
  }

  private leave(): void {
    if (--this.dependants > 0) return;
    for (const input of this.list.inputs) if (input instanceof Resident) input.release();
    this.list = new CallList();
    this.copies = [];
  }

  /** Returns its place in the list. */
  private take(array: Resident | HostArray): number {
    if (!this.list.makes(array)) return this.takeInput(array);
    if (!array.isRead) this.bytes -= array.bytes;
    array.isRead = true;
    return array.index;
  }

  private takeInput(array: Resident | HostArray): number {
    if (!(array instanceof Resident)) return this.list.placeOf(this.takeCopy(array));
    if (!this.list.has(array)) {
      if (array instanceof Deferred) array.isWanted = true;
      this.bytes += bytesOf(array.retain());
    }
    return this.list.placeOf(array);
  }

  /** Calls that are passed equal arrays share one, so that the engine sees them as a loop. */
  private takeCopy(array: HostArray): HostArray {
    const known = this.copies.findLast((other) => other === array || sameContents(other, array));
    if (known) return known;
    const own = isBorrowed(array) ? copy(array) : array;
    this.copies.push(own);
    this.bytes += bytesOf(own);
    return own;
  }

  /**
   * Visits each result that is held but not stored, from the last, with its age. Returns the age of
   * each kernel's first call.
   */
  private visitMissing(
    visit: (result: Deferred, age: number, caller: Caller) => void,
  ): Map<Caller, { age: number }> {
    const { callees, results } = this.list;
    const tallies = new Map<Caller, { age: number }>();
    let tally = { age: -1 };
    let end = results.length;
    for (let i = callees.length - 1; i >= 0; i--) {
      const { caller, results: own } = callees[i];
      if (i === callees.length - 1 || caller !== callees[i + 1].caller) {
        tally = tallies.get(caller) ?? { age: -1 };
        if (tally.age < 0) tallies.set(caller, tally);
      }
      tally.age++;
      end -= own.length;
      for (let at = end; at < end + own.length; at++) {
        if (results[at].source) visit(results[at], tally.age, caller);
      }
    }
    return tallies;
  }

  private get isSmall(): boolean {
    return this.list.callees.length <= FEW_CALLS && this.largest <= FEW_BYTES;
  }

  /** The state of a loop is its kernels' last results. A small result must not hold large inputs. */
  private chooseKept(): Deferred[] {
    const { isSmall } = this;
    const isSure = (result: Deferred) => isSmall || !result.isRead || result.isWanted;
    const isLikely = (result: Deferred, age: number, { wantedAges }: Caller) =>
      (wantedAges.size > 0 && wantedAges.has(age)) || ROOM_IN_RESULTS * result.bytes < this.largest;
    const found: [Deferred, number, Caller][] = [];
    const firsts = this.visitMissing((result, age, caller) => {
      if (age === 0 || isSure(result) || isLikely(result, age, caller)) {
        found.push([result, age, caller]);
      }
    });
    let { room } = this;
    const isKept = (result: Deferred, age: number, caller: Caller) => {
      const isState = age === 0 && firsts.get(caller)?.age !== 0;
      const mayBeRead = isState || isLikely(result, age, caller);
      return isSure(result) || (mayBeRead && (room -= result.bytes) >= 0);
    };
    return found.filter((each) => isKept(...each)).map(([result]) => result);
  }

  /** A program that reads one old result may read them all, so each replay stores twice as many. */
  private chooseNeighbours(wanted: Deferred): Deferred[] {
    const missing: { result: Deferred; age: number; caller: Caller }[] = [];
    this.visitMissing((result, age, caller) => missing.push({ result, age, caller }));
    const distance = ({ result }: (typeof missing)[number]) =>
      result.isWanted ? 0 : 1 + Math.abs(result.index - wanted.index);
    const count = Math.min(2 ** this.replays++, Math.ceil(this.room / this.largest));
    const chosen = missing
      .sort((a, b) => distance(a) - distance(b))
      .filter(({ result }, i) => i < count || result.isWanted);
    for (const { age, caller } of chosen) caller.wantedAges.add(age);
    return chosen.map(({ result }) => result);
  }

  /** The calls that lead to these results from what is stored. */
  private callsBehind(results: Deferred[]): CallList {
    const needed = new Set<Operand>(results);
    const calls = this.list.calls.reverse().filter((call) => {
      if (!call.results.some((result) => needed.has(result))) return false;
      for (const operand of call.operands) {
        if (this.list.makes(operand) && !operand.stored) needed.add(operand);
      }
      return true;
    });
    return CallList.of(calls.reverse());
  }

  private lower(list: CallList, kept: Deferred[]) {
    const [executable, operands] = this.plans.lower(list, kept, this.settings);
    return [executable, { operands, destinations: kept.map(() => null) }] as const;
  }

  private settle(plan: Executable, kept: Deferred[], outcomes: Outcome[]): void {
    kept.forEach((result, i) => result.settle(outcomes[i] as Handle<'array'>));
    // A run holds its last arguments and results, and many plans are kept.
    if (this.largest > FEW_BYTES) plan.free(false);
  }

  private execute(list: CallList, kept: Deferred[]): Error | undefined {
    if (list.callees.length === 1 || this.isSmall) return this.runOneByOne(list, kept);
    try {
      const [executable, job] = this.lower(list, kept);
      this.settle(executable, kept, executable.run(job));
      return undefined;
    } catch {
      return this.runOneByOne(list, kept);
    }
  }

  /** A call that fails leaves its error in its results, and in all that follow from them. */
  private runOneByOne({ calls }: CallList, kept: Deferred[]): Error | undefined {
    const lastUses = new Map<Operand, Call>();
    for (const call of calls) {
      for (const array of [...call.results, ...call.operands]) lastUses.set(array, call);
    }
    const made = new Map<Operand, Resident | Error>();
    let first: Error | undefined;
    for (const call of calls) {
      const outcomes = attempt(
        call,
        call.operands.map((operand) => made.get(operand) ?? operand),
      );
      if (outcomes instanceof Error) first ??= outcomes;
      call.results.forEach((result, i) => {
        made.set(result, outcomes instanceof Error ? outcomes : new Resident(outcomes[i], result));
      });
      for (const array of [...call.results, ...call.operands]) {
        const value = made.get(array);
        if (!value || lastUses.get(array) !== call) continue;
        made.delete(array);
        if (value instanceof Error) (array as Deferred).settle(value);
        else if (kept.includes(array as Deferred)) (array as Deferred).settle(value.handle);
        else value.release();
      }
    }
    return first;
  }
}

function attempt(call: Call, operands: (Operand | Error)[]): Handle<'array'>[] | Error {
  const earlier = operands.find((operand) => operand instanceof Error);
  if (earlier) return earlier;
  try {
    const job = { operands: operands as Operand[], destinations: call.results.map(() => null) };
    return call.callee.code.executable.run(job) as Handle<'array'>[];
  } catch (cause) {
    return cause instanceof CallError ? cause : new CallError(call, cause as Error);
  }
}
