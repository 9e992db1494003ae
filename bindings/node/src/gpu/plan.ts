// Turns a pipeline's recorded steps into one plan of the engine's, through its tracing API.

import { addon, ARRAY_TYPES, type HostArray, type Shaped } from '../engine/addon';
import { copy, nest } from '../engine/arrays';
import { Executable, type Operand, type Outcome, type RunSettings } from '../engine/executable';
import type { Parameter, ScalarParameterType } from '../translate/inputs';
import { NOTHING } from '../translate/value';
import {
  layoutOf,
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
export function signatureOf(values: Arguments): string {
  const describe = (value: KernelOperand) => {
    if (typeof value !== 'object') return typeof value;
    if (value.kind === 'unusable') return value.isUndefined ? 'undefined' : value.kind;
    const { type, shape } = value.contents;
    return `${type} ${shape.length} ${Math.min(shape[shape.length - 1], 5)} ${value.components} ${layoutOf(value)}`;
  };
  return values.map(describe).join();
}

class Lowering {
  readonly trace = addon.createTrace();
  /** How each parameter of the plan gets its value at a call. */
  readonly parameters: ((values: Arguments) => Operand)[] = [];
  readonly made: Made[][] = [];
  private readonly known = new Map<unknown, number>();
  private readonly draws = new Map<Seeds, number>();

  constructor(private readonly values: Arguments) {}

  add(step: Step): void {
    const literal = (value: KernelOperand): Origin => ({ from: 'literal', value });
    const origins = [...step.origins, ...step.constants.map(literal), ...step.output.map(literal)];
    const variant = step.variants.choose(origins.map((origin) => this.describe(origin)));
    const seeding = variant.usesRandom ? this.seeding(step.seeds) : [];
    const traced = variant.parameters.map(({ input, type }) =>
      input < origins.length ? this.pass(origins[input], type) : seeding[input - origins.length],
    );
    const { executable, components } = variant;
    const results = addon.traceCall(
      this.trace,
      executable.program,
      'main',
      traced,
      components.length,
    );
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

  private parameter(
    key: unknown,
    { type, shape }: Shaped,
    read: (values: Arguments) => Operand,
  ): number {
    return this.once(key, () => {
      const name = `input${this.parameters.push(read)}`;
      return addon.traceParameter(this.trace, name, type, shape.length);
    });
  }

  scalar(type: ScalarParameterType, value: number): number {
    return this.once(`${type} ${Object.is(value, -0) ? '-0' : value}`, () => {
      const data = new ARRAY_TYPES[type]([value]);
      return addon.traceConstant(this.trace, { type, shape: [], data });
    });
  }

  private pass(origin: Origin, type: Parameter['type']): number {
    if (origin.from === 'step') return this.made[origin.step][origin.result].traced;
    const scalarType = (typeof type === 'object' ? 'i32' : type) as ScalarParameterType;
    if (origin.from === 'literal') {
      const part = partOf(origin.value, type);
      if (typeof part !== 'object') return this.scalar(scalarType, Number(part));
      const key = type === 'flat' ? origin.value : part;
      return this.once(key, () => addon.traceConstant(this.trace, part as HostArray));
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
    return [seed, this.scalar('i32', seeds.offset(draw))];
  }
}

export class Plan {
  readonly executable: Executable;
  private readonly signature: string;
  private readonly parameters: Lowering['parameters'];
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
    const lowering = new Lowering(values);
    try {
      for (const step of recorded.steps) lowering.add(step);
      for (const origin of new Set(originsIn(recorded.returned))) {
        if (origin.from !== 'step') continue;
        const { operand, traced } = lowering.made[origin.step][origin.result];
        this.positions.set(origin, this.destinations.length);
        addon.traceResult(
          lowering.trace,
          `result${this.destinations.push(operand.contents)}`,
          traced,
        );
      }
      if (this.destinations.length === 0) {
        // The function returned only its arguments, but a plan must have a result.
        addon.traceResult(lowering.trace, 'nothing', lowering.scalar('i32', 0));
      }
      this.executable = new Executable(addon.finishTrace(lowering.trace), null, settings);
    } finally {
      addon.free(lowering.trace);
    }
    this.parameters = lowering.parameters;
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
        return nest(isFirst ? array : copy(array));
      };
      onEnd();
      return assemble(returned, valueOf);
    };
    const operands = this.parameters.map((read) => read(values));
    return this.executable.start({ operands, destinations: this.destinations }, finish, signal);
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
