// One plan, ready to run at once or in the background.

import { addon, BACKENDS } from './addon';
import type { Argument, Handle, HostArray, Report, Scalar, Shaped } from './addon';
import { allocate, copy, type Flattened } from './arrays';
import { Resident } from './resident';

export interface RunSettings {
  backend?: (typeof BACKENDS)[number];
  /** At most this many; by default all the cores. */
  threads?: number;
  /** Seconds for each run. */
  timeout?: number;
}

export type Operand = number | boolean | HostArray | Flattened | Resident;

/** A result is written into memory of the given shape, or else left with the engine. */
export type Destinations = (Shaped | null)[];
export type Outcome = Scalar | HostArray | Handle<'array'>;

export interface Job {
  operands: Operand[];
  /** A function may ask for the shapes that the results will have. */
  destinations: Destinations | ((shapeOf: (result: number) => Shaped) => Destinations);
}

/** Asynchronous calls run one after another, in the order in which they were made. */
let queue: Promise<unknown> = Promise.resolve();

export function enqueue<T>(task: () => T | Promise<T>): Promise<T> {
  const done = queue.then(task);
  queue = done.then(
    () => undefined,
    () => undefined,
  );
  return done;
}

/** Keeps an operand from whatever the caller does next. */
function sample(operand: Operand): Operand {
  if (operand instanceof Resident) return operand.retain();
  return typeof operand === 'object' && 'borrowed' in operand && operand.borrowed
    ? copy(operand)
    : operand;
}

function toArgument(operand: Operand): Argument {
  return operand instanceof Resident ? operand.handle : operand;
}

/** An lk_run. It holds only pointers, so this holds the arrays behind them. */
class Run {
  private job?: Job;
  private outputs: (HostArray | null)[] = [];

  constructor(readonly handle: Handle<'run'>) {}

  prepare(job: Job): void {
    const { handle } = this;
    const { operands, destinations } = (this.job = job);
    addon.setArguments(handle, operands.map(toArgument));
    const shapes = Array.isArray(destinations)
      ? destinations
      : destinations((result) => addon.resultShape(handle, result));
    this.outputs = shapes.map((shaped) => shaped && allocate(shaped));
    // The last call's memory may since have been freed, and its address given to a new output.
    if (this.outputs.length > 1) this.outputs.forEach((_, i) => addon.setOutput(handle, i, null));
    this.outputs.forEach((output, i) => addon.setOutput(handle, i, output));
  }

  collect(): Outcome[] {
    const outcomes = this.outputs.map((output, i) => output ?? addon.result(this.handle, i));
    addon.accountRun(this.handle);
    this.job = undefined;
    this.outputs = [];
    return outcomes;
  }
}

export class Executable {
  /** A synchronous call may come while an asynchronous one is under way, so each has its run. */
  private readonly runs: { foreground?: Run; background?: Run } = {};
  private finished?: Run;
  private waiting = 0;

  /** `program` stays the caller's, and must outlast every call. */
  constructor(
    readonly program: Handle<'program'>,
    readonly plan: string | null,
    private readonly settings: RunSettings,
  ) {}

  /** How the last call went, or null if none has ended or the next is under way. */
  get report(): Report | null {
    return this.finished ? addon.report(this.finished.handle) : null;
  }

  run(job: Job): Outcome[] {
    const run = this.prepare('foreground', job);
    addon.execute(run.handle);
    this.finished = run;
    return run.collect();
  }

  /** Samples the operands now. `finish` comes before any later call starts. */
  start<T>(job: Job, finish: (outcomes: Outcome[]) => T, signal?: AbortSignal): Promise<T> {
    const operands = job.operands.map(sample);
    this.waiting++;
    return enqueue(async () => {
      try {
        signal?.throwIfAborted();
        const run = this.prepare('background', { ...job, operands });
        await this.complete(run, signal);
        this.finished = run;
        return finish(run.collect());
      } finally {
        this.waiting--;
        for (const operand of operands) if (operand instanceof Resident) operand.release();
      }
    });
  }

  /** Frees the runs, and the program too if asked, once the calls already made have ended. */
  free(withProgram: boolean): void {
    const now = () => {
      this.discard('foreground');
      this.discard('background');
      if (withProgram) addon.free(this.program);
    };
    if (this.waiting > 0) void enqueue(now);
    else now();
  }

  private prepare(kind: 'foreground' | 'background', job: Job): Run {
    const { backend = 'cpu', threads = 0, timeout = 0 } = this.settings;
    const run = (this.runs[kind] ??= new Run(
      addon.createRun(this.program, this.plan, BACKENDS.indexOf(backend), threads, timeout),
    ));
    if (this.finished === run) this.finished = undefined;
    run.prepare(job);
    return run;
  }

  private async complete(run: Run, signal?: AbortSignal): Promise<void> {
    const cancel = () => addon.cancel(run.handle);
    signal?.addEventListener('abort', cancel);
    try {
      await addon.start(run.handle);
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
    // A cancellation that came too late would stop this run's next execution.
    if (signal?.aborted) this.discard('background');
    signal?.throwIfAborted();
  }

  private discard(kind: 'foreground' | 'background'): void {
    const run = this.runs[kind];
    if (this.finished === run) this.finished = undefined;
    if (run) addon.free(run.handle);
    this.runs[kind] = undefined;
  }
}
