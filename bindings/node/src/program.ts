// Programs in the Lockstep language.

import { addon, BACKENDS, OPTIMISATIONS } from './engine/addon';
import type { Handle, PlanSignature, Port, Report, Scalar, Shaped } from './engine/addon';
import { countOf, flatten, isList, nest, type Nested } from './engine/arrays';
import { enqueue, Executable } from './engine/executable';
import type { Job, Operand, Outcome, RunSettings } from './engine/executable';
import { Resident } from './engine/resident';

export interface CompileOptions extends RunSettings {
  /** The file's name, for messages. */
  name?: string;
  math?: 'fast' | 'strict';
  /** Overrides of constants and type aliases. */
  defines?: Record<string, string | number>;
}

export type NestedInput = ArrayLike<Scalar> | NestedInput[];
export type ProgramArgument = Scalar | NestedInput | { data: ArrayLike<Scalar>; shape: number[] };
export type ProgramResults = Record<string, Scalar | Nested>;

export function isStrict(math: string = 'fast'): boolean {
  if (math !== 'fast' && math !== 'strict') {
    throw new TypeError(`math must be "fast" or "strict", not "${math}"`);
  }
  return math === 'strict';
}

function checkOptimisations(names: unknown): void {
  if (!Array.isArray(names)) throw new TypeError('disable must be an array of optimisations');
  for (const name of names) {
    if (!OPTIMISATIONS.some((known) => known === name)) {
      throw new TypeError(`disable takes ${OPTIMISATIONS.join(', ')}, not "${String(name)}"`);
    }
  }
}

function toOperand({ name, type, rank }: Port, value: ProgramArgument): Operand {
  const title = `argument "${name}"`;
  if (rank === 0) {
    if (typeof value === 'number' || typeof value === 'boolean') return value;
    if (typeof value !== 'bigint') throw new TypeError(`${title} must be a number`);
    const exact = type === 'i64' && BigInt.asIntN(64, value) === value;
    return exact ? { type, shape: [], data: BigInt64Array.of(value) } : Number(value);
  }
  if (isList(value)) return flatten(value, [type], title, { exact: true });
  const { data, shape } = Object(value) as { data?: unknown; shape?: unknown };
  if (!isList(data) || !Array.isArray(shape)) {
    throw new TypeError(`${title} must be an array, or an object with data and shape`);
  }
  const array = {
    ...flatten(data, [type], title, { exact: true }),
    shape: Array.from(shape, Number),
  };
  if (array.data.length !== countOf(array.shape)) {
    throw new TypeError(`${title} has ${array.data.length} elements, not ${shape.join(' * ')}`);
  }
  return array;
}

function toJob(plan: PlanSignature, values: Record<string, ProgramArgument | undefined>): Job {
  const names = plan.parameters.map(({ name }) => name);
  const unknown = Object.keys(values).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`${plan.name} has no parameter "${unknown}"; it has ${names.join(', ')}`);
  }
  const operands = plan.parameters.map((port) => {
    const value = values[port.name] ?? port.default;
    if (value === undefined) throw new TypeError(`${plan.name} needs the argument "${port.name}"`);
    return toOperand(port, value);
  });
  const ifKnown = (shaped: Shaped) => (shaped.shape.every((extent) => extent >= 0) ? shaped : null);
  return {
    operands,
    destinations: (shapeOf) =>
      plan.results.map(({ rank, streamed }, i) =>
        rank > 0 && !streamed ? ifKnown(shapeOf(i)) : null,
      ),
  };
}

function toResult(outcome: Outcome): Scalar | Nested {
  if (typeof outcome !== 'object') return outcome;
  if ('data' in outcome) return nest(outcome);
  const resident = new Resident(outcome, addon.arrayShape(outcome));
  const result = nest(resident.read());
  resident.release();
  return result;
}

export class Program {
  /** The plans and kernels, in the order of the source. */
  readonly plans: PlanSignature[];
  /** How the last run went. */
  report: Report | null = null;
  private readonly handle: Handle<'program'>;
  private readonly executables = new Map<string, Executable>();
  private destroyed = false;

  constructor(
    source: string,
    private readonly options: CompileOptions = {},
  ) {
    const { name = 'program', math, defines = {}, backend = 'cpu', disable = [] } = options;
    if (!BACKENDS.includes(backend)) {
      throw new TypeError(`backend must be one of ${BACKENDS.join(', ')}, not "${backend}"`);
    }
    checkOptimisations(disable);
    const overrides = Object.entries(defines).map(([key, value]) => `${key}=${value}`);
    this.handle = addon.compile(source, name, isStrict(math), overrides);
    this.plans = addon.plans(this.handle);
  }

  /** Runs a plan or a kernel, and returns its results by name. */
  run(name: string, values: Record<string, ProgramArgument> = {}): ProgramResults {
    const [plan, executable] = this.find(name);
    return this.finish(plan, executable, executable.run(toJob(plan, values)));
  }

  /** The same, off the event loop. The arguments are sampled at the call. */
  async runAsync(
    name: string,
    values: Record<string, ProgramArgument> = {},
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<ProgramResults> {
    const [plan, executable] = this.find(name);
    const finish = (outcomes: Outcome[]) => this.finish(plan, executable, outcomes);
    return executable.start(toJob(plan, values), finish, signal);
  }

  /** Frees the program's code and buffers, once the calls already made have ended. */
  destroy(): Promise<void> {
    this.destroyed = true;
    for (const executable of this.executables.values()) executable.free(false);
    return enqueue(() => addon.free(this.handle));
  }

  private find(name: string): [PlanSignature, Executable] {
    if (this.destroyed) throw new Error('the program has been destroyed');
    const plan = this.plans.find((each) => each.name === name);
    if (!plan) {
      const names = this.plans.map((each) => each.name).join(', ');
      throw new TypeError(`there is no plan or kernel "${name}"; there are ${names}`);
    }
    const executable =
      this.executables.get(name) ?? new Executable(this.handle, name, this.options);
    this.executables.set(name, executable);
    return [plan, executable];
  }

  private finish(plan: PlanSignature, executable: Executable, outcomes: Outcome[]): ProgramResults {
    this.report = executable.report;
    return Object.fromEntries(plan.results.map(({ name }, i) => [name, toResult(outcomes[i])]));
  }
}

/** Checks a program in the Lockstep language. Machine code is made when a kernel first runs. */
export function compile(source: string, options?: CompileOptions): Program {
  return new Program(source, options);
}
