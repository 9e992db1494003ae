// An array that the engine owns, shared by everything that still needs it.

import { addon, type Handle, type HostArray, type ScalarType, type Shaped } from './addon';
import { allocate } from './arrays';

export class Resident implements Shaped {
  readonly type: ScalarType;
  readonly shape: number[];
  private holders = 1;

  constructor(
    readonly handle: Handle<'array'>,
    { type, shape }: Shaped = addon.arrayShape(handle),
  ) {
    this.type = type;
    this.shape = shape;
  }

  retain(): this {
    this.holders++;
    return this;
  }

  /** A holder that never releases it leaves that to the collector. */
  release(): void {
    if (--this.holders === 0) addon.free(this.handle);
  }

  read(): HostArray {
    const array = allocate(this);
    addon.readArray(this.handle, array);
    return array;
  }
}
