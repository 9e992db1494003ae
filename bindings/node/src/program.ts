// Programs in the Lockstep language.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { addon, BACKENDS, OPTIMISATIONS } from './engine/addon';
import type {
  FindImport,
  Handle,
  HostArray,
  PlanSignature,
  Report,
  Scalar,
  Shaped,
} from './engine/addon';
import { enqueue, Executable } from './engine/executable';
import type { Job, Outcome, RunSettings } from './engine/executable';
import { Resident } from './engine/resident';
import { findPlan, fromScalar, toOperands, toResult } from './program-values';
import type { ProgramArgument, ProgramResult } from './program-values';

export interface CompileOptions extends RunSettings {
  /** The file's name, for messages. */
  name?: string;
  math?: 'fast' | 'strict';
  /** Overrides of constants and type aliases. */
  defines?: Record<string, string | number>;
  /** True lets `import` read files, relative to `name`. A function gives an imported path's text. */
  imports?: boolean | FindImport;
}

export type ProgramResults = Record<string, ProgramResult>;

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

function checkRunSettings(settings: RunSettings): void {
  const { backend = 'cpu', disable = [], checkpoint, checkpointEvery, onPrint } = settings;
  if (!BACKENDS.includes(backend)) {
    throw new TypeError(`backend must be one of ${BACKENDS.join(', ')}, not "${backend}"`);
  }
  checkOptimisations(disable);
  if (
    checkpoint !== undefined &&
    (typeof checkpoint !== 'string' || !/^[^\0]+$/.test(checkpoint))
  ) {
    throw new TypeError('checkpoint must be a path');
  }
  if (
    checkpointEvery !== undefined &&
    !(typeof checkpointEvery === 'number' && checkpointEvery > 0)
  ) {
    throw new TypeError('checkpointEvery must be a number of seconds above 0');
  }
  if (onPrint !== undefined && typeof onPrint !== 'function') {
    throw new TypeError('onPrint must be a function');
  }
}

function toJob(plan: PlanSignature, values: Record<string, ProgramArgument | undefined>): Job {
  const operands = toOperands(plan, values);
  const ifKnown = (shaped: Shaped) => (shaped.shape.every((extent) => extent >= 0) ? shaped : null);
  return {
    operands,
    destinations: (shapeOf) =>
      plan.results.map(({ rank, streamed }, i) =>
        rank > 0 && !streamed ? ifKnown(shapeOf(i)) : null,
      ),
  };
}

function fetched(outcome: Outcome): Scalar | HostArray {
  if (typeof outcome !== 'object' || Array.isArray(outcome) || 'data' in outcome) return outcome;
  const resident = new Resident(outcome, addon.arrayShape(outcome));
  const array = resident.read();
  resident.release();
  return array;
}

export class Program {
  /** The plans and kernels, in the order of the source. */
  readonly plans: PlanSignature[];
  /** How the last run went. */
  report: Report | null = null;
  private readonly handle: Handle<'program'>;
  private readonly settings: RunSettings;
  private readonly executables = new Map<string, Executable>();
  private destroyed = false;

  constructor(source: string, options: CompileOptions = {}) {
    const { name = 'program', math, defines = {}, imports, ...settings } = options;
    checkRunSettings(settings);
    this.settings = {
      ...settings,
      checkpoint: settings.checkpoint && resolve(settings.checkpoint),
    };
    const overrides = Object.entries(defines).map(([key, value]) => `${key}=${value}`);
    this.handle = addon.compile(source, name, isStrict(math), overrides, imports);
    this.plans = addon.plans(this.handle);
    for (const port of this.plans.flatMap(({ parameters }) => parameters)) {
      if (port.default !== undefined) port.default = fromScalar(port.type, port.default);
    }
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
    const plan = findPlan(this.plans, name);
    const executable =
      this.executables.get(name) ?? new Executable(this.handle, name, this.settings);
    this.executables.set(name, executable);
    return [plan, executable];
  }

  private finish(plan: PlanSignature, executable: Executable, outcomes: Outcome[]): ProgramResults {
    this.report = executable.report;
    return Object.fromEntries(
      plan.results.map((port, i) => [port.name, toResult(port, fetched(outcomes[i]))]),
    );
  }
}

/** Checks a program in the Lockstep language. Machine code is made when a kernel first runs. */
export function compile(source: string, options?: CompileOptions): Program {
  return new Program(source, options);
}

/** Compiles a file, which may import others. */
export function load(path: string, options?: CompileOptions): Program {
  return new Program(readFileSync(path, 'utf8'), { name: path, imports: true, ...options });
}
