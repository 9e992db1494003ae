// The `dev` mode: it calls the user's own function for each cell, so breakpoints and closures work.

import { evaluate } from './functions';
import { Kernel } from './kernel';
import { pixelsOf, type Picture } from './pixels';
import type * as api from './types';

type Cell = number | boolean | ArrayLike<number> | undefined;

function unwrap(value: unknown): unknown {
  const holder = Object(value) as { toArray?: () => unknown };
  return holder.toArray ? holder.toArray() : value;
}

/** Puts cells, listed with x fastest, into gpu.js's shapes. */
function shapeCells(cells: Cell[], [width, ...outer]: number[]): unknown {
  const group = <T>(items: T[], size: number) =>
    Array.from({ length: items.length / size }, (_, i) => items.slice(i * size, (i + 1) * size));
  const rows: unknown[] = group(cells, width).map((row) =>
    typeof row[0] === 'object' ? row : Float32Array.from(row as number[]),
  );
  return outer.reduce<unknown[]>(group, rows)[0];
}

/** The global scope is the only one that can be added to without losing a function's closure. */
function withGlobals(values: Map<string, unknown>, run: () => void): void {
  const before = [...values.keys()].map((name) => ({
    name,
    descriptor: Object.getOwnPropertyDescriptor(globalThis, name),
  }));
  try {
    for (const [name, value] of values) {
      Object.defineProperty(globalThis, name, { value, configurable: true });
    }
    run();
  } finally {
    for (const { name, descriptor } of before) {
      if (descriptor) Object.defineProperty(globalThis, name, descriptor);
      else Reflect.deleteProperty(globalThis, name);
    }
  }
}

export class DevKernel extends Kernel {
  static override readonly mode = 'dev';

  readonly #original: api.KernelFunction | string;
  #picture?: Picture;

  constructor(
    source: api.KernelFunction | string,
    settings?: api.IGPUKernelSettings,
    gpu?: api.Owner,
  ) {
    super(source, settings, gpu);
    this.#original = source;
  }

  build(): void {
    this.extents();
    this.built = true;
  }

  run(...values: unknown[]): unknown {
    if (!this.asyncMode) return this.#compute(values);
    return new Promise((resolve) => resolve(this.#compute(values)));
  }

  getPixels(flip = false): Uint8ClampedArray {
    const pixels = pixelsOf(this.#picture, flip);
    return this.asyncMode ? (Promise.resolve(pixels) as unknown as Uint8ClampedArray) : pixels;
  }

  #compute(values: unknown[]): unknown {
    this.build();
    const output = this.extents();
    const [width, height = 1, depth = 1] = output;
    const count = width * height * depth;
    const bytes = new Uint8ClampedArray(this.graphical ? 4 * count : 0);
    const results = Array.from({ length: 1 + (this.subKernels?.length ?? 0) }, () =>
      new Array<Cell>(count).fill(0),
    );
    let cell = 0;
    const self: api.IKernelFunctionThis<object> = {
      thread: { x: 0, y: 0, z: 0 },
      output: { x: width, y: height, z: depth },
      constants: Object.fromEntries(
        Object.entries(this.constants ?? {}).map(([key, value]) => [key, unwrap(value)]),
      ),
      color(r, g = 0, b = 0, a = 1) {
        bytes.set(
          [r, g, b, a].map((level) => Math.floor(level * 255)),
          4 * cell,
        );
      },
    };
    const keep = (result: number, value: unknown) => {
      results[result][cell] =
        typeof value === 'object' ? Float32Array.from(value as number[]) : (value as Cell);
      return value;
    };
    // A kernel map is made anew from its text, or its closure would hide the sub-kernels.
    const original = this.subKernels ? this.source : this.#original;
    const body = typeof original === 'string' ? evaluate(original) : original;
    const given = values.map(unwrap);
    withGlobals(this.#addedFunctions(self, keep), () => {
      for (; cell < count; cell++) {
        const row = Math.floor(cell / width);
        self.thread = { x: cell % width, y: row % height, z: Math.floor(row / height) };
        keep(0, body.apply(self, given));
      }
    });
    if (!this.graphical) return this.arrange(results.map((cells) => shapeCells(cells, output)));
    this.#picture = { bytes, width };
    return undefined;
  }

  /** The added functions, bound to `self`. A sub-kernel also keeps what it returns. */
  #addedFunctions(self: object, keep: (result: number, value: unknown) => unknown) {
    const subKernels = this.subKernels ?? [];
    const entries = [...subKernels, ...this.functions].map(({ name, source }, i) => {
      const body = evaluate(source);
      const bound = (...values: unknown[]) => {
        const value: unknown = Reflect.apply(body, self, values);
        return i < subKernels.length ? keep(i + 1, value) : value;
      };
      return [name, bound] as const;
    });
    return new Map(entries);
  }
}
