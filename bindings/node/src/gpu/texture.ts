// The result of a kernel with `pipeline: true`: an array that stays with the engine.

import type { HostArray } from '../engine/addon';
import { allocate, copy } from '../engine/arrays';
import { nestCells } from '../engine/cells';
import { Resident } from '../engine/resident';
import type { NumberArray } from './types';

/** For the rest of this package, which passes a texture's contents to the engine. */
export const CONTENTS = Symbol('contents');
const VALUES = Symbol('values');

export class Texture {
  #contents: Resident | HostArray | null;
  #values?: NumberArray;

  /** `output` has x first. On a GPU `toArray` returns a promise, as it does in gpu.js. */
  constructor(
    contents: Resident | HostArray,
    readonly output: number[],
    readonly kernel: { precision: string | null; optimizeFloatMemory: boolean | null },
    private readonly isAsync: boolean,
  ) {
    this.#contents = contents;
  }

  get [CONTENTS](): Resident | HostArray {
    if (!this.#contents) throw new Error('the texture has been deleted');
    return this.#contents;
  }

  get [VALUES](): NumberArray {
    return (this.#values ??= this.#read());
  }

  get dimensions(): number[] {
    return [...this.output, 1, 1].slice(0, 3);
  }

  get type(): string {
    const length = this.#contents?.shape[this.output.length];
    if (length) return `ArrayTexture(${length})`;
    if (this.kernel.precision === 'unsigned') return 'NumberTexture';
    return this.kernel.optimizeFloatMemory ? 'MemoryOptimizedNumberTexture' : 'ArrayTexture(1)';
  }

  /** A copy of the values, in the shape that the kernel returns without `pipeline`. */
  toArray(): NumberArray {
    if (!this.isAsync) return this.#read();
    return new Promise((resolve) => resolve(this.#read())) as unknown as NumberArray;
  }

  /** Another texture of the same values, to be deleted on its own. Nothing is copied. */
  clone(): Texture {
    const contents = this[CONTENTS];
    const shared = contents instanceof Resident ? contents.retain() : contents;
    return new Texture(shared, this.output, this.kernel, this.isAsync);
  }

  delete(): void {
    if (this.#contents instanceof Resident) this.#contents.release();
    this.#contents = null;
    this.#values = undefined;
  }

  /** Sets every value to zero. Clones keep theirs. */
  clear(): void {
    const zeros = allocate(this[CONTENTS]);
    (zeros.data as Float32Array).fill(0);
    this.delete();
    this.#contents = zeros;
  }

  #read(): NumberArray {
    const contents = this[CONTENTS];
    const array = contents instanceof Resident ? contents.read() : copy(contents);
    return nestCells(array, this.output.length) as NumberArray;
  }
}

function isArrayKey(key: string | symbol): boolean {
  if (key in Object.prototype) return false;
  return key in Array.prototype || key === 'subarray' || /^\d+$/.test(String(key));
}

// Without a GPU, gpu.js gives plain arrays in place of textures, and programs index and slice
// them. So whatever a texture lacks and an array has is looked up in a copy of its values.
Object.setPrototypeOf(
  Texture.prototype,
  new Proxy(
    {},
    {
      get(base, key, texture: object): unknown {
        if (!Object.hasOwn(texture, 'output') || !isArrayKey(key)) return Reflect.get(base, key);
        const values = (texture as Texture)[VALUES];
        const member: unknown = Reflect.get(values, key);
        return typeof member === 'function' ? member.bind(values) : member;
      },
    },
  ),
);
