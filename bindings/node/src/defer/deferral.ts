// Puts off the calls of `pipeline: true` kernels until a result is read, so that they run as one plan.

import type { Shaped } from '../engine/addon';
import { bytesOf } from '../engine/arrays';
import { isBorrowed, type Operand, type RunSettings } from '../engine/executable';
import { Resident } from '../engine/resident';
import { Batch } from './batch';
import { Deferred } from './call';
import { Plans } from './plans';

/** The caller's memory is copied if it is this small, or this share of the call's result. */
const [SMALL_COPY, SMALL_SHARE] = [2 ** 14, 1 / 8];
/** About a tenth of a second. `toArray` cannot return a promise, so it may have to wait for this. */
const MOST_ASYNC_WORK = 2 ** 35;

/** Whether the operands can be kept for later at little cost, and surely fit their kernel. */
export function canWait(operands: Operand[], result: Shaped): boolean {
  let copied = 0;
  for (let i = 0; i < operands.length; i++) {
    const operand = operands[i];
    if (typeof operand !== 'object' || operand instanceof Resident) continue;
    if (operand.data.length === 0) return false;
    if (isBorrowed(operand)) copied += bytesOf(operand);
  }
  return copied <= SMALL_COPY || copied <= SMALL_SHARE * bytesOf(result);
}

/** Comes before a call that is not deferred. Its batches then store all that it reads. */
export function prepareToRead(operands: Operand[], isAsync: boolean): void {
  const missing = operands.filter((operand) => operand instanceof Deferred && operand.source);
  for (const result of missing as Deferred[]) result.isWanted = true;
  if (!isAsync) return;
  for (const { source } of missing as Deferred[]) {
    if (source instanceof Batch && !source.hasStarted) void source.start();
  }
}

/** No read may ever come to throw it. */
function warnOf(failure?: Error): void {
  if (failure) process.emitWarning(failure);
}

export class Deferral {
  private readonly plans = new Plans();
  private batch?: Batch;
  private isScheduled = false;

  /** The batch to add a call to. `close` must follow. */
  open(settings: RunSettings): Batch {
    const { batch } = this;
    const isOpen = batch && !batch.hasStarted && batch.settings.threads === settings.threads;
    return isOpen ? batch : this.openAnother(settings);
  }

  /** An asynchronous call has a bound on its operations. */
  close(batch: Batch, asyncWork: number | null): void {
    if (asyncWork !== null) {
      batch.isAsync = true;
      batch.work += asyncWork;
    }
    if (batch.isFull || batch.work > MOST_ASYNC_WORK) this.flush();
  }

  /** Runs the calls that wait, or starts them if any was asynchronous. */
  flush(): void {
    const { batch } = this;
    this.batch = undefined;
    if (!batch || batch.hasStarted) return;
    if (batch.isAsync) void batch.start().then(warnOf);
    else warnOf(batch.run());
  }

  /** Lets go of the code of every kernel. */
  free(): void {
    this.flush();
    this.plans.free();
  }

  private openAnother(settings: RunSettings): Batch {
    this.flush();
    if (!this.isScheduled) {
      this.isScheduled = true;
      setImmediate(() => {
        this.isScheduled = false;
        this.flush();
      });
    }
    return (this.batch = new Batch(this.plans, settings));
  }
}
