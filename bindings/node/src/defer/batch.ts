// Deferred calls that run together.
//
// Most programs never delete a texture, so nothing says which results are still needed, and storing
// them all would leave nothing to fuse. A batch runs every call, but stores only the results that
// are likely to be read. It keeps its inputs, and works out any other result again on demand.

import type { Handle, HostArray, Shaped } from '../engine/addon';
import { bytesOf, copy, sameContents } from '../engine/arrays';
import { isBorrowed, type Executable } from '../engine/executable';
import type { Operand, Outcome, RunSettings } from '../engine/executable';
import { Resident } from '../engine/resident';
import { CallError, Deferred, type Call, type Caller, type Source } from './call';
import type { Plans } from './plans';

const MOST_CALLS = 1024;
const MOST_INPUTS = 64;
/** Of inputs, and of results that nothing has read: this many of the largest result, within limits. */
const [ROOM_IN_RESULTS, LEAST_ROOM, MOST_ROOM] = [16, 2 ** 26, 2 ** 30];
/** Up to these, a plan would cost more than it saves. */
const [FEW_CALLS, FEW_BYTES] = [4, 2 ** 20];

let batchesSoFar = 0;

export class Batch implements Source {
  /** Some call was asynchronous, so the event loop should not wait for the batch. */
  isAsync = false;
  /** A bound on the operations of its asynchronous calls. */
  work = 0;
  hasStarted = false;
  private readonly identity = ++batchesSoFar;
  private calls: Call[] = [];
  private readonly residents = new Set<Resident>();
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
    const inputs = this.residents.size + this.copies.length;
    return this.calls.length >= MOST_CALLS || inputs >= MOST_INPUTS || this.bytes >= this.room;
  }

  /** Takes the call's operands as they are now, and gives it results of these shapes. */
  add(call: Call, shapes: Shaped[]): void {
    const { operands, results } = call;
    for (let i = 0; i < operands.length; i++) {
      const operand = operands[i];
      if (typeof operand === 'object') operands[i] = this.take(operand);
    }
    for (const shape of shapes) {
      const bytes = bytesOf(shape);
      const result = new Deferred(
        shape,
        this,
        this.identity,
        this.calls.length,
        results.length,
        bytes,
      );
      results.push(result);
      this.bytes += bytes;
      if (bytes > this.largest) this.makeRoom(bytes);
    }
    this.dependants += results.length;
    this.calls.push(call);
  }

  /** Runs every call. Returns the first failure, which its results hold too. */
  run(): Error | undefined {
    this.hasStarted = true;
    // Working out an input again shows what to keep, and may replace the plan that this would run.
    for (const input of this.residents) if (input instanceof Deferred) input.provide();
    const failure = this.execute(this.calls, this.chooseKept());
    this.leave();
    return failure;
  }

  /** The same, after the asynchronous calls made so far, and off the event loop. */
  async start(): Promise<Error | undefined> {
    this.hasStarted = true;
    const kept = this.chooseKept();
    try {
      const [executable, job] = this.lower(this.calls, kept);
      await executable.start(job, (outcomes) => this.settle(executable, kept, outcomes));
      return undefined;
    } catch {
      return this.runOneByOne(this.calls, kept);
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
    for (const resident of this.residents) resident.release();
    this.residents.clear();
    this.calls = [];
    this.copies = [];
  }

  private isOwn(operand: Operand): operand is Deferred {
    return operand instanceof Deferred && operand.batch === this.identity;
  }

  private take(array: Resident | HostArray): Operand {
    if (!(array instanceof Resident)) return this.takeCopy(array);
    if (array instanceof Deferred && array.batch === this.identity) {
      if (!array.isRead) this.bytes -= array.bytes;
      array.isRead = true;
    } else if (!this.residents.has(array)) {
      if (array instanceof Deferred) array.isWanted = true;
      this.residents.add(array.retain());
      this.bytes += bytesOf(array);
    }
    return array;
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

  /** Visits each result that is held but not stored, from the last, with its age. */
  private visitMissing(visit: (result: Deferred, age: number, caller: Caller) => void): void {
    const ages = new Map<Caller, number>();
    for (let i = this.calls.length - 1; i >= 0; i--) {
      const { caller, results } = this.calls[i];
      const age = ages.get(caller) ?? 0;
      ages.set(caller, age + 1);
      for (const result of results) if (result.source) visit(result, age, caller);
    }
  }

  private get isSmall(): boolean {
    return this.calls.length <= FEW_CALLS && this.largest <= FEW_BYTES;
  }

  /** The state of a loop is its kernels' last results. A small result must not hold large inputs. */
  private chooseKept(): Deferred[] {
    const kept: Deferred[] = [];
    const firsts = new Map<Caller, number>();
    this.calls.forEach(({ caller }, i) => firsts.has(caller) || firsts.set(caller, i));
    let { room } = this;
    this.visitMissing((result, age, caller) => {
      const isLikely =
        (age === 0 && firsts.get(caller) !== result.position) ||
        caller.wantedAges.has(age) ||
        ROOM_IN_RESULTS * result.bytes < this.largest;
      const isSure = !result.isRead || result.isWanted || this.isSmall;
      if (isSure || (isLikely && (room -= result.bytes) >= 0)) kept.push(result);
    });
    return kept;
  }

  /** A program that reads one old result may read them all, so each replay stores twice as many. */
  private chooseNeighbours(wanted: Deferred): Deferred[] {
    const missing: { result: Deferred; age: number; caller: Caller }[] = [];
    this.visitMissing((result, age, caller) => missing.push({ result, age, caller }));
    const distance = ({ result }: (typeof missing)[number]) =>
      result.isWanted ? 0 : 1 + Math.abs(result.position - wanted.position);
    const count = Math.min(2 ** this.replays++, Math.ceil(this.room / this.largest));
    const chosen = missing
      .sort((a, b) => distance(a) - distance(b))
      .filter(({ result }, i) => i < count || result.isWanted);
    for (const { age, caller } of chosen) caller.wantedAges.add(age);
    return chosen.map(({ result }) => result);
  }

  /** The calls that lead to these results from what is stored. */
  private callsBehind(results: Deferred[]): Call[] {
    const needed = new Set(results.map(({ position }) => position));
    for (let i = this.calls.length - 1; i >= 0; i--) {
      if (!needed.has(i)) continue;
      for (const operand of this.calls[i].operands) {
        if (this.isOwn(operand) && !operand.stored) needed.add(operand.position);
      }
    }
    return this.calls.filter((_, i) => needed.has(i));
  }

  private lower(calls: Call[], kept: Deferred[]) {
    const [executable, operands] = this.plans.lower(calls, kept, this.settings);
    return [executable, { operands, destinations: kept.map(() => null) }] as const;
  }

  private settle(plan: Executable, kept: Deferred[], outcomes: Outcome[]): void {
    kept.forEach((result, i) => result.settle(outcomes[i] as Handle<'array'>));
    // A run holds its last arguments and results, and many plans are kept.
    if (this.largest > FEW_BYTES) plan.free(false);
  }

  private execute(calls: Call[], kept: Deferred[]): Error | undefined {
    if (calls.length === 1 || this.isSmall) return this.runOneByOne(calls, kept);
    try {
      const [executable, job] = this.lower(calls, kept);
      this.settle(executable, kept, executable.run(job));
      return undefined;
    } catch {
      return this.runOneByOne(calls, kept);
    }
  }

  /** A call that fails leaves its error in its results, and in all that follow from them. */
  private runOneByOne(calls: Call[], kept: Deferred[]): Error | undefined {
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
    return call.code.executable.run(job) as Handle<'array'>[];
  } catch (cause) {
    return cause instanceof CallError ? cause : new CallError(call, cause as Error);
  }
}
