// One plan, ready to run at once or in the background.

import { setImmediate } from 'node:timers/promises';
import { addon, BACKENDS, OPTIMISATIONS } from './addon';
import type { Argument, Handle, HostArray, OnPrint, Report, Scalar, Shaped } from './addon';
import { allocate, bytesOf, copy, type Flattened } from './arrays';
import { Resident } from './resident';

export interface RunSettings {
  backend?: (typeof BACKENDS)[number];
  /** At most this many; by default all the cores. */
  threads?: number;
  /** Seconds for each run. */
  timeout?: number;
  /** Optimisations to switch off. None of them changes a result. */
  disable?: readonly (typeof OPTIMISATIONS)[number][];
  /** A file that a run saves itself in, and resumes from if it is there. */
  checkpoint?: string;
  /** Seconds between saves; by default 60. */
  checkpointEvery?: number;
  /** Takes each line of a plan's `print`, in place of standard error. What it throws ends the run. */
  onPrint?: OnPrint;
}

export type Operand = number | boolean | HostArray | Flattened | Resident;

/** A result is written into memory of the given shape, or else left with the engine. */
export type Destinations = (Shaped | null)[];
export type Outcome = Scalar | HostArray | Handle<'array'>;

export interface Job {
  operands: Operand[];
  /** A function may ask for the shapes that the results will have. */
  destinations: Destinations | ((shapeOf: (result: number) => Shaped) => Destinations);
  /** A bound on its operations, if there is one. */
  work?: number;
}

/** Operations that take about as long as copying a byte, and as a trip to another thread. */
const [WORK_OF_COPY, WORK_OF_TRIP] = [32, 2 ** 20];

/** Asynchronous calls run one after another, in the order in which they were made. */
let queue: Promise<unknown> = Promise.resolve();
let queued = 0;

function dequeue(): void {
  queued--;
}

export function enqueue<T>(task: () => T | Promise<T>): Promise<T> {
  const done = queue.then(task);
  queued++;
  queue = done.then(dequeue, dequeue);
  return done;
}

/** Resolves once the asynchronous calls made so far have ended. */
export function afterQueue<T>(value: T): Promise<T> {
  return queued > 0 ? enqueue(() => value) : Promise.resolve(value);
}

export function isBorrowed(operand: Operand): operand is Flattened {
  return typeof operand === 'object' && 'borrowed' in operand && operand.borrowed;
}

function toArgument(operand: Operand): Argument {
  return operand instanceof Resident ? operand.handle : operand;
}

/** An lk_run. It holds only pointers, so this holds the arrays behind them. */
class Run {
  private operands: Operand[] = [];
  private outputs: (HostArray | null)[] = [];

  constructor(readonly handle: Handle<'run'>) {}

  prepare({ operands, destinations }: Job): void {
    const { handle } = this;
    addon.setArguments(handle, operands.map(toArgument));
    // Working out a deferred operand may itself have used this run.
    this.operands = operands;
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
    this.operands = [];
    this.outputs = [];
    return outcomes;
  }
}

export class Executable {
  /** A synchronous call may come while an asynchronous one is under way, so each has its run. */
  private readonly runs: { foreground?: Run; background?: Run } = {};
  private finished?: Run;
  private waiting = 0;
  private isRunning = false;
  /** By parameter, the memory of an ended call's samples. New memory would cost page faults. */
  private readonly spares = new Map<number, HostArray>();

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
    if (this.isRunning) throw new Error('a plan cannot be run from its own onPrint');
    const run = this.prepare('foreground', job);
    this.isRunning = true;
    try {
      addon.execute(run.handle, this.settings.onPrint);
    } finally {
      this.isRunning = false;
    }
    this.finished = run;
    return run.collect();
  }

  /** Samples the operands now. `finish` comes before any later call starts. */
  start<T>(job: Job, finish: (outcomes: Outcome[]) => T, signal?: AbortSignal): Promise<T> {
    const ended = this.isBrief(job) ? this.prepare('background', job) : undefined;
    if (ended) addon.execute(ended.handle);
    const operands = ended ? [] : job.operands.map((operand, i) => this.sample(operand, i));
    this.waiting++;
    return enqueue(async () => {
      try {
        // A loop of calls must still let the event loop turn.
        if (ended) await setImmediate();
        signal?.throwIfAborted();
        const run = ended ?? this.prepare('background', { ...job, operands });
        if (!ended) await this.complete(run, signal);
        this.finished = run;
        return finish(run.collect());
      } finally {
        this.waiting--;
        operands.forEach((operand, i) => {
          if (operand instanceof Resident) operand.release();
          else if (operand !== job.operands[i]) this.spares.set(i, operand as HostArray);
        });
      }
    });
  }

  /** Frees the runs, and the program too if asked, once the calls already made have ended. */
  free(withProgram: boolean): void {
    const now = () => {
      this.discard('foreground');
      this.discard('background');
      this.spares.clear();
      if (withProgram) addon.free(this.program);
    };
    if (this.waiting > 0 || this.isRunning) void enqueue(now);
    else now();
  }

  /** Whether running the job would hold the event loop up no longer than handing it over would. */
  private isBrief({ operands, work = Infinity }: Job): boolean {
    if (queued > 0 || !this.finished || this.settings.backend !== 'cpu') return false;
    const copied = operands.filter(isBorrowed).reduce((sum, array) => sum + bytesOf(array), 0);
    return work <= WORK_OF_TRIP + WORK_OF_COPY * copied;
  }

  /** Keeps an operand from whatever the caller does next. */
  private sample(operand: Operand, parameter: number): Operand {
    if (operand instanceof Resident) return operand.retain();
    if (!isBorrowed(operand)) return operand;
    const spare = this.spares.get(parameter);
    this.spares.delete(parameter);
    if (spare?.data.length !== operand.data.length) return copy(operand);
    spare.data.set(operand.data as never);
    return { ...spare, shape: operand.shape };
  }

  private createRun(): Run {
    const { backend = 'cpu', disable = [], onPrint, ...rest } = this.settings;
    const disabled = disable.reduce((bits, name) => bits | (1 << OPTIMISATIONS.indexOf(name)), 0);
    const options = { ...rest, backend: BACKENDS.indexOf(backend), disabled, prints: !!onPrint };
    return new Run(addon.createRun(this.program, this.plan, options));
  }

  private prepare(kind: 'foreground' | 'background', job: Job): Run {
    // A SIGTERM that came too late for one execution would suspend the next.
    if (this.settings.checkpoint) this.discard(kind);
    const run = (this.runs[kind] ??= this.createRun());
    if (this.finished === run) this.finished = undefined;
    run.prepare(job);
    return run;
  }

  private async complete(run: Run, signal?: AbortSignal): Promise<void> {
    const { onPrint } = this.settings;
    const reasons: unknown[] = [];
    const cancel = (reason: unknown) => {
      reasons.push(reason);
      addon.cancel(run.handle);
    };
    const abort = () => cancel(signal?.reason);
    const print = (line: string) => {
      try {
        if (reasons.length === 0) onPrint?.(line);
      } catch (error) {
        cancel(error);
      }
    };
    signal?.addEventListener('abort', abort);
    try {
      await addon.start(run.handle, print);
    } catch (error) {
      if (reasons.length === 0) throw error;
    } finally {
      signal?.removeEventListener('abort', abort);
    }
    if (reasons.length === 0) return;
    // A cancellation that came too late would stop this run's next execution.
    this.discard('background');
    throw reasons[0];
  }

  private discard(kind: 'foreground' | 'background'): void {
    const run = this.runs[kind];
    if (this.finished === run) this.finished = undefined;
    if (run) addon.free(run.handle);
    this.runs[kind] = undefined;
  }
}
