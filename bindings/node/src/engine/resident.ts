// An array that the engine owns, shared by everything that still needs it.

import { addon, type Handle, type HostArray, type ScalarType, type Shaped } from './addon';
import { allocate } from './arrays';

// Each deferred call makes one, and V8 is slow to run the initialisers of a class's fields.
export class Resident implements Shaped {
  declare readonly type: ScalarType;
  declare readonly shape: number[];
  /** Null while the elements are not in memory. Only a subclass can then provide them. */
  declare stored: Handle<'array'> | null;
  declare private holders: number;

  constructor(stored: Handle<'array'> | null, { type, shape }: Shaped) {
    this.holders = 1;
    this.stored = stored;
    this.type = type;
    this.shape = shape;
  }

  get handle(): Handle<'array'> {
    if (!this.stored) throw new Error('an array was used after it was freed');
    return this.stored;
  }

  get isHeld(): boolean {
    return this.holders > 0;
  }

  retain(): this {
    this.holders++;
    return this;
  }

  /** A holder that never releases it leaves that to the collector. */
  release(): void {
    if (--this.holders === 0) this.discard();
  }

  discard(): void {
    if (this.stored) addon.free(this.stored);
    this.stored = null;
  }

  read(): HostArray {
    const { handle } = this;
    const array = allocate(this);
    addon.readArray(handle, array);
    return array;
  }
}
