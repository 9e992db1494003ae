// Turns a pipeline's recorded steps into one plan of the engine's, through its tracing API.

import { prepareToRead } from '../defer/deferral';
import type { HostArray, Shaped } from '../engine/addon';
import { copy, countOf, nest } from '../engine/arrays';
import { nestCells } from '../engine/cells';
import { Executable, type Operand, type Outcome, type RunSettings } from '../engine/executable';
import { Trace } from '../engine/trace';
import type { Parameter, ScalarParameterType } from '../translate/inputs';
import { NOTHING } from '../translate/value';
import {
  kindOf,
  partOf,
  snapshot,
  type ArrayOperand,
  type Described,
  type KernelOperand,
} from './operands';
import type { Seeds } from './random';
import { originsIn, type Origin, type Recorded, type Returned, type Step } from './recording';
import { resultShapes, type Variants } from './variants';

type Arguments = KernelOperand[];

/** A step's result: what it is, and the trace's name for it. */
interface Made {
  operand: ArrayOperand<Shaped>;
  traced: number;
}

/** The kernel inputs that a number passed to the pipeline goes to. */
type NumberUses = Map<Variants, Map<number, Set<number>>>;

/** What a plan's kernels were chosen for, apart from the values of numbers. */
function signatureOf(values: Arguments): string {
  return values.map(kindOf).join();
}

class Lowering {
  /** How each parameter of the plan gets its value at a call. */
  readonly parameters: ((values: Arguments) => Operand)[] = [];
  readonly made: Made[][] = [];
  /** A bound on the operations of the steps. */
  work = 0;
  private readonly known = new Map<unknown, number>();
  private readonly draws = new Map<Seeds, number>();

  constructor(
    private readonly trace: Trace,
    private readonly values: Arguments,
  ) {}

  add(step: Step): void {
    const literal = (value: KernelOperand): Origin => ({ from: 'literal', value });
    const origins = [...step.origins, ...step.constants.map(literal), ...step.output.map(literal)];
    const variant = step.variants.choose(origins.map((origin) => this.describe(origin)));
    const seeding = variant.usesRandom ? this.seeding(step.seeds) : [];
    const traced = variant.parameters.map(({ input, type }) =>
      input < origins.length ? this.pass(origins[input], type) : seeding[input - origins.length],
    );
    const { executable, components } = variant;
    const results = this.trace.call(executable, traced, components.length);
    this.work += variant.work * countOf(step.output);
    this.made.push(
      resultShapes(variant, step.output).map((shape, i) => ({
        operand: { kind: 'array', contents: { type: 'f32', shape }, components: components[i] },
        traced: results[i],
      })),
    );
  }

  private describe(origin: Origin): Described {
    if (origin.from === 'step') return this.made[origin.step][origin.result].operand;
    return origin.from === 'literal' ? origin.value : (this.values[origin.index] ?? NOTHING);
  }

  private once(key: unknown, make: () => number): number {
    const traced = this.known.get(key) ?? make();
    this.known.set(key, traced);
    return traced;
  }

  private parameter(key: unknown, shaped: Shaped, read: (values: Arguments) => Operand): number {
    return this.once(key, () => {
      this.parameters.push(read);
      return this.trace.parameter(shaped);
    });
  }

  private pass(origin: Origin, type: Parameter['type']): number {
    if (origin.from === 'step') return this.made[origin.step][origin.result].traced;
    const scalarType = (typeof type === 'object' ? 'i32' : type) as ScalarParameterType;
    if (origin.from === 'literal') {
      const part = partOf(origin.value, type);
      if (typeof part !== 'object') return this.trace.scalar(scalarType, Number(part));
      const key = type === 'flat' ? origin.value : part;
      return this.once(key, () => this.trace.constant(part as HostArray));
    }
    const read = (values: Arguments) => partOf(values[origin.index], type);
    const part = read(this.values);
    const shaped = typeof part === 'object' ? part : { type: scalarType, shape: [] };
    return this.parameter(`argument ${origin.index} ${JSON.stringify(type)}`, shaped, read);
  }

  /** Each kernel gets a seed at each call, and each of its steps an offset. */
  private seeding(seeds: Seeds): number[] {
    const draw = this.draws.get(seeds) ?? 0;
    this.draws.set(seeds, draw + 1);
    const own = seeds.restarted();
    const seed = this.parameter(seeds, { type: 'i32', shape: [] }, () => own.next());
    return [seed, this.trace.scalar('i32', seeds.offset(draw))];
  }
}

export class Plan {
  readonly executable: Executable;
  private readonly signature: string;
  private parameters: Lowering['parameters'] = [];
  private work = 0;
  private readonly destinations: Shaped[] = [];
  /** Which of the plan's results each step result that the function returned is. */
  private readonly positions = new Map<Origin, number>();
  /** For each kernel input that takes a number passed to the pipeline: whether a value still fits. */
  private readonly checks: ((values: Arguments) => boolean)[] = [];

  constructor(
    private readonly recorded: Recorded,
    values: Arguments,
    settings: RunSettings,
  ) {
    this.signature = signatureOf(values);
    this.observeNumbers(values);
    const program = Trace.record((trace) => this.lower(trace, values));
    this.executable = new Executable(program, null, settings);
  }

  accepts(values: Arguments): boolean {
    return signatureOf(values) === this.signature && this.checks.every((check) => check(values));
  }

  /** `onEnd` comes when the run has ended, before any later call starts. */
  start(values: Arguments, signal: AbortSignal, onEnd: () => void): Promise<unknown> {
    const { returned } = this.recorded;
    const passed = new Map<Origin, KernelOperand | undefined>();
    for (const origin of originsIn(returned)) {
      if (origin.from === 'literal') passed.set(origin, origin.value);
      if (origin.from === 'argument') passed.set(origin, snapshot(values[origin.index] ?? NOTHING));
    }
    const finish = (outcomes: Outcome[]) => {
      const taken = new Set<Origin>();
      const valueOf = (origin: Origin): unknown => {
        const position = this.positions.get(origin);
        if (position === undefined) return plainCopy(passed.get(origin));
        const array = outcomes[position] as HostArray;
        const isFirst = taken.size < taken.add(origin).size;
        const { output } = this.recorded.steps[(origin as Origin & { from: 'step' }).step];
        return nestCells(isFirst ? array : copy(array), output.length);
      };
      onEnd();
      return assemble(returned, valueOf);
    };
    const operands = this.parameters.map((read) => read(values));
    const { destinations, work } = this;
    prepareToRead(operands, true);
    return this.executable.start({ operands, destinations, work }, finish, signal);
  }

  private lower(trace: Trace, values: Arguments): void {
    const lowering = new Lowering(trace, values);
    for (const step of this.recorded.steps) lowering.add(step);
    for (const origin of new Set(originsIn(this.recorded.returned))) {
      if (origin.from !== 'step') continue;
      const { operand, traced } = lowering.made[origin.step][origin.result];
      this.positions.set(origin, this.destinations.push(operand.contents) - 1);
      trace.result(traced);
    }
    this.parameters = lowering.parameters;
    this.work = lowering.work;
  }

  /**
   * Shows each kernel all of its numbers before any is translated. One translation then serves all
   * of a loop's steps, and the engine can roll them up again.
   */
  private observeNumbers(values: Arguments): void {
    const uses: NumberUses = new Map();
    for (const { variants, origins, constants, output } of this.recorded.steps) {
      const numberOf = (origin: Origin, input: number) => {
        if (origin.from !== 'argument') return origin.from === 'literal' ? origin.value : undefined;
        const inputs = uses.get(variants) ?? new Map<number, Set<number>>();
        uses.set(
          variants,
          inputs.set(input, (inputs.get(input) ?? new Set<number>()).add(origin.index)),
        );
        return values[origin.index];
      };
      [...origins.map(numberOf), ...constants, ...output].forEach((value, input) => {
        if (typeof value === 'number') variants.observe(input, value);
      });
    }
    for (const [variants, inputs] of uses) {
      for (const [input, indices] of inputs) {
        const fits = variants.assumption(input);
        for (const index of indices) this.checks.push((given) => fits(given[index]));
      }
    }
  }
}

function plainCopy(operand: KernelOperand | undefined): unknown {
  if (typeof operand !== 'object') return operand;
  return operand.kind === 'array' ? nest(copy(operand.contents as HostArray)) : undefined;
}

function assemble(returned: Returned, valueOf: (origin: Origin) => unknown): unknown {
  if ('from' in returned) return valueOf(returned);
  if (Array.isArray(returned)) return returned.map((item) => assemble(item, valueOf));
  return Object.fromEntries([...returned].map(([key, item]) => [key, assemble(item, valueOf)]));
}
