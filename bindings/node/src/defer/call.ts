// A kernel call that has been made but not run, and its results.

import { addon, type Handle, type Shaped } from '../engine/addon';
import type { Executable, Operand } from '../engine/executable';
import { Resident } from '../engine/resident';
import type { Parameter } from '../translate/inputs';

/** What all calls of one kernel share. */
export class Caller {
  count = 0;
  /**
   * Results that the program came back for, after a later call had read them. An age counts the
   * kernel's later calls in the same batch. A batch stores the results of these ages.
   */
  readonly wantedAges = new Set<number>();

  constructor(readonly title: string) {}
}

/** A translated kernel. */
export interface Code {
  readonly source: string;
  readonly executable: Executable;
  readonly parameters: Parameter[];
}

/** What calls of one kernel share while they have the same code and output. */
export interface Callee {
  readonly caller: Caller;
  readonly code: Code;
  /** For each of the code's parameters. */
  readonly takesArray: boolean[];
  readonly results: (Shaped & { bytes: number })[];
}

export interface Call {
  callee: Callee;
  /** Which of the kernel's calls it is, from 1. */
  ordinal: number;
  /** Nothing else can change them. */
  operands: Operand[];
  results: Deferred[];
}

/** A deferred call fails after it has returned, so its error says which it was. */
export class CallError extends Error {
  readonly status: unknown;

  constructor({ callee, ordinal }: Call, cause: Error) {
    super(`call ${ordinal} of the kernel ${callee.caller.title} failed: ${cause.message}`, {
      cause,
    });
    this.status = Reflect.get(cause, 'status');
  }
}

/** Where a result that is not stored can be had. */
export interface Source {
  compute(result: Deferred): void;
  /** The result needs this source no more. */
  dismiss(result: Deferred): void;
}

export class Deferred extends Resident {
  declare source: Source | null;
  /** Its position among the results of its batch. */
  declare readonly index: number;
  declare readonly bytes: number;
  /** A later call of its batch reads it. */
  declare isRead: boolean;
  /** The program is about to read it. */
  declare isWanted: boolean;
  declare private failure?: Error;

  constructor(shaped: Callee['results'][number], source: Source, index: number) {
    super(null, shaped);
    this.source = source;
    this.index = index;
    this.bytes = shaped.bytes;
    this.isRead = this.isWanted = false;
    this.failure = undefined;
  }

  override get handle(): Handle<'array'> {
    this.provide();
    if (this.failure) throw this.failure;
    return super.handle;
  }

  /** Has it stored, or its failure known. */
  provide(): void {
    this.source?.compute(this);
  }

  /** Stores what its call gave, unless it has been stored or released in the meantime. */
  settle(outcome: Handle<'array'> | Error): void {
    if (outcome instanceof Error) this.failure = this.source ? outcome : this.failure;
    else if (this.source) this.stored = outcome;
    else addon.free(outcome);
    this.leaveSource();
  }

  override release(): void {
    super.release();
    if (!this.isHeld) this.leaveSource();
  }

  private leaveSource(): void {
    const { source } = this;
    this.source = null;
    source?.dismiss(this);
  }
}
