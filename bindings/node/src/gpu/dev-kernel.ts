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
    const body = this.#link(self, keep);
    const given = values.map(unwrap);
    for (; cell < count; cell++) {
      const row = Math.floor(cell / width);
      self.thread = { x: cell % width, y: row % height, z: Math.floor(row / height) };
      keep(0, body.apply(self, given));
    }
    if (!this.graphical) return this.arrange(results.map((cells) => shapeCells(cells, output)));
    this.#picture = { bytes, width };
    return undefined;
  }

  /** A kernel that calls added functions must be made anew from its text, to have them in scope. */
  #link(self: object, keep: (result: number, value: unknown) => unknown): api.KernelFunction {
    const added = [...(this.subKernels ?? []), ...this.functions];
    const words = new Set(this.source.match(/[\w$]+/g));
    if (typeof this.#original === 'function' && !added.some(({ name }) => words.has(name))) {
      return this.#original;
    }
    const linked: api.KernelFunction[] = [];
    const caller =
      (i: number) =>
      (...values: unknown[]) => {
        const value: unknown = Reflect.apply(linked[i], self, values);
        return i < (this.subKernels?.length ?? 0) ? keep(i + 1, value) : value;
      };
    const scope = Object.fromEntries(added.map(({ name }, i) => [name, caller(i)]));
    linked.push(...added.map(({ source }) => evaluate(source, scope)));
    return evaluate(this.source, scope);
  }
}
