// The native addon, and the types of what crosses into it.

import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buffers } from './arrays';
import type { Elements, HostArray, PlanSignature, Scalar, ScalarType, Shaped } from './types';

export * from './types';

declare const KIND: unique symbol;
/** One of the library's objects. `free` or the collector frees it. */
export interface Handle<Kind extends 'program' | 'run' | 'array' | 'trace'> {
  readonly [KIND]: Kind;
}

/** How an execution went: lk_report in lockstep.h. */
export interface Report {
  backend: string;
  executor: string;
  fallbackReason: string | null;
  device: string;
  threads: number;
  compileMs: number;
  runMs: number;
  steps: number;
  cells: number;
  peakBytes: number;
  schedule: string;
  /** From a checkpoint. The other figures are of this run alone. */
  resumed: boolean;
}

/** In the order of lk_backend. */
export const BACKENDS = ['cpu', 'webgpu', 'reference', 'auto'] as const;

/** In the order of the bits of lk_optimisation. */
export const OPTIMISATIONS = [
  'time-tiling',
  'fusion',
  'in-place',
  'neighbour-waits',
  'row-groups',
  'streaming-stores',
  'padding',
  'rewrites',
  'inline',
  'specialise',
  'unroll',
  'invert',
  'layout',
  'speculation',
  'skewing',
] as const;

export type FindImport = (path: string) => string | null | undefined;
export type OnPrint = (line: string) => void;

/** As in lk_run_options. A run that `prints` needs an `onPrint` for each execution. */
interface RunOptions {
  backend: number;
  disabled: number;
  prints: boolean;
  threads?: number;
  timeout?: number;
  checkpoint?: string;
  checkpointEvery?: number;
}

export type Argument = number | boolean | HostArray | Handle<'array'>;
type Program = Handle<'program'>;
type Run = Handle<'run'>;
type Trace = Handle<'trace'>;

/** Each function is the lk_* call of a like name. A null plan is the program's last. */
interface Addon {
  /** With `imports` true, they are read from files. */
  compile(
    source: string,
    name: string,
    strict: boolean,
    defines: string[],
    imports?: FindImport | boolean,
  ): Program;
  plans(program: Program): PlanSignature[];

  createRun(program: Program, plan: string | null, options: RunOptions): Run;
  /** Arrays are read in place, so they must be kept until the execution ends. */
  setArguments(run: Run, values: Argument[]): void;
  resultShape(run: Run, result: number): Shaped;
  setOutput(run: Run, result: number, memory: HostArray | null): void;
  execute(run: Run, onPrint?: OnPrint): void;
  /** Executes on another thread, one run at a time. `onPrint` must not throw. */
  start(run: Run, onPrint?: OnPrint): Promise<null>;
  cancel(run: Run): void;
  /** Cancels the started run, waits for it, and takes no more. */
  stop(): void;
  result(run: Run, result: number): Scalar | Handle<'array'>;
  report(run: Run): Report;
  /** Tells the collector what the run's last execution left it holding. */
  accountRun(run: Run): void;

  arrayShape(array: Handle<'array'>): Shaped;
  readArray(array: Handle<'array'>, into: HostArray): void;
  preferHugePages(buffer: ArrayBufferLike): void;
  /** Whether all of a Float32Array is whole and within 2^53, and some of it reaches 2^24. */
  holdsLargeWholes(floats: Elements): boolean;

  createTrace(): Trace;
  traceParameter(trace: Trace, name: string, type: ScalarType, rank: number): number;
  traceConstant(trace: Trace, value: HostArray): number;
  traceCall(
    trace: Trace,
    program: Program,
    plan: string | null,
    values: number[],
    results: number,
  ): number[];
  traceResult(trace: Trace, name: string, value: number): void;
  finishTrace(trace: Trace): Program;

  free(handle: Program | Run | Trace | Handle<'array'>): void;
  heldBytes(): number;
}

function load(): Addon {
  const folder = existsSync(`${__dirname}/../../native`) ? 'native' : 'prebuilt';
  try {
    return createRequire(__filename)(`../../${folder}/lockstep.node`) as Addon;
  } catch (cause) {
    throw new Error(
      "Lockstep's native addon could not be loaded. It is built by the package's install script: " +
        'allow that script, and run `npm rebuild lockstep`.',
      { cause },
    );
  }
}

export const addon = load();

// process.exit() runs no cleanup hooks, and would unload compiled code from under a running plan.
process.once('exit', () => addon.stop());

buffers.create = (bytes) => {
  const { buffer } = Buffer.allocUnsafeSlow(bytes);
  // Faulting in a large new buffer page by page can take longer than a kernel takes to fill it.
  if (bytes >= 2 ** 22) addon.preferHugePages(buffer);
  return buffer;
};
