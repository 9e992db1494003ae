// Makes one plan of a list of deferred calls. Programs repeat themselves, and a plan owns the code
// of its merged kernels, so the latest plans are kept.

import type { Shaped } from '../engine/addon';
import { areSame } from '../engine/arrays';
import { Executable, type Operand, type RunSettings } from '../engine/executable';
import { Trace, type TracedScalarType } from '../engine/trace';
import type { Deferred } from './call';
import { haveSameStructure, type CallList } from './list';

const MOST_PLANS = 16;
/** The engine looks parameters up by name, and rolls up only calls that share them. */
const MOST_FREE_NUMBERS = 128;

/** It has all of a list but its arrays. */
interface KnownPlan extends Pick<CallList, 'callees' | 'places' | 'numbers'> {
  /** The places of its results. */
  kept: number[];
  threads?: number;
  /** The positions of the numbers that have been seen to change. */
  free: number[];
  executable: Executable;
}

/** `free` has the positions of the numbers that are parameters. They follow the inputs. */
function record(trace: Trace, list: CallList, kept: number[], free: number[]): void {
  const inputs = list.inputs.map((input) => trace.parameter(input as Shaped));
  const isFree = new Set(free);
  const made: number[] = [];
  list.visit(
    (place) => (place < 0 ? inputs[~place] : made[place]),
    (position, { code }, parameter) => {
      const given = code.parameters[parameter].type;
      const type = (typeof given === 'object' ? 'i32' : given) as TracedScalarType;
      return isFree.has(position)
        ? trace.parameter({ type, shape: [] })
        : trace.scalar(type, list.numbers[position]);
    },
    ({ code, results }, values) =>
      made.push(...trace.call(code.executable, values, results.length)),
  );
  for (const place of kept) trace.result(made[place]);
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

  /** A plan that runs all of the list and returns `results`, and its arguments. */
  lower(list: CallList, results: Deferred[], settings: RunSettings): [Executable, Operand[]] {
    const { callees, places, numbers } = list;
    const { threads } = settings;
    const kept = results.map((result) => list.placeOf(result));
    const index = this.known.findLastIndex(
      (plan) =>
        plan.threads === threads && areSame(plan.kept, kept) && haveSameStructure(plan, list),
    );
    let plan = index < 0 ? undefined : this.known.splice(index, 1)[0];
    let free = plan ? differences(plan, numbers) : [];
    if (free.length !== plan?.free.length) {
      plan?.executable.free(true);
      if (free.length > MOST_FREE_NUMBERS) free = [];
      const program = Trace.record((trace) => record(trace, list, kept, free));
      const executable = new Executable(program, null, settings);
      plan = { callees, places, numbers, kept, threads, free, executable };
    }
    if (this.known.push(plan) > MOST_PLANS) this.known.shift()?.executable.free(true);
    return [plan.executable, [...list.inputs, ...free.map((at) => numbers[at])]];
  }

  free(): void {
    for (const { executable } of this.known.splice(0)) executable.free(true);
  }
}
