// A kernel's inputs: what the translator may assume of each, and the parameters that carry them.

import type { Precision } from './prelude';
import { fits32Bits, span, type Range } from './range';
import {
  double,
  bool,
  integer,
  literal,
  real,
  whole,
  type ElementType,
  type Unusable,
  type Value,
} from './value';
import type { Writer } from './writer';

/** `flat` is gpu.js's input(), and `ragged` has rows of different lengths. */
export type Layout = 'nested' | 'flat' | 'ragged';

export interface ArrayFact {
  kind: 'array';
  type: ElementType;
  rank: number;
  /** The length of the last axis if cells are vectors, or else 0. */
  components: number;
  layout: Layout;
  /** No extent is larger. At most 2^29, which leaves room to add indices and extents in an i32. */
  longest: number;
}

export type NumberFact =
  | { kind: 'constant'; value: number }
  | { kind: 'whole'; range: Range; isPower?: boolean }
  | { kind: 'real' | 'double' };

export type Fact = ArrayFact | NumberFact | { kind: 'bool' } | Unusable;

export type ScalarParameterType = 'f32' | 'f64' | 'i32' | 'bool';

export interface Parameter {
  /** Which of the kernel's inputs it carries. An `i32` takes the low 32 bits of the number. */
  input: number;
  /** For an array: itself, its elements along one axis, its rows' lengths, or an extent. */
  type: ScalarParameterType | 'array' | 'flat' | 'row lengths' | { axis: number };
}

interface Candidate extends Parameter {
  declaration: string;
  names: string[];
}

export class Inputs {
  private readonly candidates: Candidate[] = [];
  private count = 0;

  /** The names of the parameters that are numbers or Booleans. */
  readonly scalars = new Set<string>();

  constructor(
    private readonly writer: Writer,
    private readonly precision: Precision,
  ) {}

  /** Adds the next input, and returns its value inside the kernel. */
  add(hint: string, fact: Fact): Value {
    const input = this.count++;
    const doubleType = this.precision.hasDoubles ? 'f64' : 'f32';
    const scalar = (type: ScalarParameterType) => this.addScalar(input, hint, type);
    switch (fact.kind) {
      case 'constant':
        return literal(fact.value);
      case 'whole': {
        const { range, isPower } = fact;
        return {
          ...whole(scalar('i32'), range, fits32Bits(range) ? '' : scalar(doubleType)),
          isPower,
        };
      }
      case 'real':
        return real(scalar(this.precision.doubles ? 'f64' : 'f32'));
      case 'double':
        return double(scalar(doubleType));
      case 'bool':
        return bool(scalar('bool'));
      case 'array':
        return this.addArray(input, hint, fact);
      case 'unusable':
        return fact;
    }
  }

  /** The parameters that a kernel with these words in its text needs, and their declarations. */
  usedBy(words: Set<string>): (Parameter & { declaration: string })[] {
    return this.candidates.filter(({ names }) => names.some((name) => words.has(name)));
  }

  private addScalar(input: number, hint: string, type: ScalarParameterType | { axis: number }) {
    const declared = typeof type === 'string' ? type : 'i32';
    const name = this.writer.introduce(this.writer.fresh(hint), declared);
    this.candidates.push({ input, type, declaration: `${name}: ${declared}`, names: [name] });
    this.scalars.add(name);
    return name;
  }

  /** Adds an array of `rank` free axes and then the `fixed` ones. Returns its name and extents. */
  private addElements(
    { input, type }: Parameter,
    hint: string,
    element: ElementType,
    rank: number,
    fixed: number[] = [],
  ): string[] {
    const name = this.writer.fresh(hint);
    const free = Array.from({ length: rank }, (_, i) => `${name}_n${i}`);
    const typeWith = (axes: string[]) => `${element}[${[...axes, ...fixed].join(', ')}] clamp`;
    const declaration = `${name}: ${typeWith(free)}`;
    this.candidates.push({ input, type, declaration, names: [name, ...free] });
    // A function takes the extents that it uses as scalars, so its array binds other names.
    this.writer.introduce(name, typeWith(free.map((extent) => `${extent}_own`)));
    for (const extent of free) this.scalars.add(this.writer.introduce(extent, 'i32'));
    return [name, ...free];
  }

  private addArray(input: number, hint: string, fact: ArrayFact): Value {
    const { type, rank, components, layout, longest } = fact;
    const fixed = components ? [components] : [];
    const freeRank = rank - fixed.length;
    const isFlat = layout === 'flat';
    const [name, ...free] = isFlat
      ? [
          this.addElements({ input, type: 'flat' }, hint, type, 1)[0],
          ...Array.from({ length: freeRank }, (_, axis) => this.addScalar(input, hint, { axis })),
        ]
      : this.addElements({ input, type: 'array' }, hint, type, freeRank, fixed);
    const extents = [
      ...free.map((extent) => whole(extent, span(1, longest))),
      ...fixed.map(integer),
    ];
    const rowLengths =
      layout === 'ragged'
        ? this.addElements({ input, type: 'row lengths' }, 'lengths', 'i32', rank - 1)[0]
        : undefined;
    return { kind: 'slice', name, type, extents, components, indices: [], isFlat, rowLengths };
  }
}
