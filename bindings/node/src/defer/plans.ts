// Makes one plan of a list of deferred calls. Programs repeat themselves, and a plan owns the code
// of its merged kernels, so the latest plans are kept.

import type { Shaped } from '../engine/addon';
import { areSame } from '../engine/arrays';
import { Executable, type Operand, type RunSettings } from '../engine/executable';
import { Trace, type TracedScalarType } from '../engine/trace';
import { Deferred, type Call } from './call';

const MOST_PLANS = 16;
/** The engine looks parameters up by name, and rolls up only calls that share them. */
const MOST_FREE_NUMBERS = 128;

/** A list of calls, with its numbers and arrays apart from its structure. */
class Outline {
  readonly structure: unknown[] = [];
  readonly numbers: number[] = [];
  /** What the calls read and do not make, each with its position. */
  readonly inputs = new Map<Operand, number>();
  /** By position in the batch, the count of the results before a call of the list. */
  private readonly firsts: (number | undefined)[] = [];
  private readonly batch: number;

  constructor(
    private readonly calls: Call[],
    private readonly kept: Deferred[],
    settings: RunSettings,
  ) {
    const { structure, numbers } = this;
    this.batch = calls[0].results[0].batch;
    structure.push(settings.threads);
    let count = 0;
    let [lastCode, executable] = [calls[0].code, calls[0].code.executable];
    for (const { code, operands, results } of calls) {
      if (code !== lastCode) [lastCode, executable] = [code, code.executable];
      structure.push(executable);
      for (const operand of operands) {
        if (typeof operand === 'object') structure.push(this.placeOf(operand));
        else numbers.push(Number(operand));
      }
      this.firsts[results[0].position] = count;
      count += results.length;
    }
    for (const result of kept) structure.push(this.placeOf(result));
  }

  /** `free` has the positions of the numbers that are parameters. They follow the inputs. */
  record(trace: Trace, free: number[]): void {
    const inputs = [...this.inputs.keys()].map((input) => trace.parameter(input as Shaped));
    const isFree = new Set(free);
    const made: number[] = [];
    let position = 0;
    for (const { code, operands, results } of this.calls) {
      const values = operands.map((operand, i) => {
        if (typeof operand === 'object') {
          const place = this.placeOf(operand);
          return place < 0 ? inputs[~place] : made[place];
        }
        const given = code.parameters[i].type;
        const type = (typeof given === 'object' ? 'i32' : given) as TracedScalarType;
        return isFree.has(position++)
          ? trace.parameter({ type, shape: [] })
          : trace.scalar(type, Number(operand));
      });
      made.push(...trace.call(code.executable, values, results.length));
    }
    for (const result of this.kept) trace.result(made[this.placeOf(result)]);
  }

  /** Its position among the results of the calls, or else the complement of that among the inputs. */
  private placeOf(array: Operand): number {
    if (array instanceof Deferred && array.batch === this.batch) {
      const first = this.firsts[array.position];
      if (first !== undefined) return first + array.index;
    }
    const place = this.inputs.get(array) ?? this.inputs.size;
    this.inputs.set(array, place);
    return ~place;
  }
}

interface KnownPlan {
  structure: unknown[];
  numbers: number[];
  /** The positions of the numbers that have been seen to change. */
  free: number[];
  executable: Executable;
}

/** The positions of the numbers that the plan must take as parameters to serve both. */
function differences({ numbers, free }: KnownPlan, others: number[]): number[] {
  const positions = new Set(free);
  for (let i = 0; i < numbers.length; i++) if (!Object.is(numbers[i], others[i])) positions.add(i);
  return [...positions].sort((a, b) => a - b);
}

export class Plans {
  /** The latest last. */
  private readonly known: KnownPlan[] = [];

  /** A plan that runs all of `calls` and returns `kept`, and its arguments. */
  lower(calls: Call[], kept: Deferred[], settings: RunSettings): [Executable, Operand[]] {
    const outline = new Outline(calls, kept, settings);
    const { structure, numbers } = outline;
    const index = this.known.findIndex((plan) => areSame(plan.structure, structure));
    let plan = index < 0 ? undefined : this.known.splice(index, 1)[0];
    let free = plan ? differences(plan, numbers) : [];
    if (free.length !== plan?.free.length) {
      plan?.executable.free(true);
      if (free.length > MOST_FREE_NUMBERS) free = [];
      const program = Trace.record((trace) => outline.record(trace, free));
      plan = { structure, numbers, free, executable: new Executable(program, null, settings) };
    }
    if (this.known.push(plan) > MOST_PLANS) this.known.shift()?.executable.free(true);
    return [plan.executable, [...outline.inputs.keys(), ...free.map((at) => numbers[at])]];
  }

  free(): void {
    for (const { executable } of this.known.splice(0)) executable.free(true);
  }
}
