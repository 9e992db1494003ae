// A kernel's inputs: what the translator may assume of each, and the parameters that carry them.

import { I32, span, within, type Range } from './range';
import {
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

export interface ArrayFact {
  kind: 'array';
  type: ElementType;
  rank: number;
  /** The length of the last axis if cells are vectors, or else 0. */
  components: number;
}

export type NumberFact =
  { kind: 'constant'; value: number } | { kind: 'whole'; range: Range } | { kind: 'real' };

export type Fact = ArrayFact | NumberFact | { kind: 'bool' } | Unusable;

export interface Parameter {
  /** Which of the kernel's inputs it carries. An `i32` takes the low 32 bits of the number. */
  input: number;
  type: 'array' | 'f32' | 'i32' | 'bool';
}

interface Candidate extends Parameter {
  declaration: string;
  names: string[];
}

/** No array has an axis this long, which leaves room to add indices and extents in an i32. */
const EXTENT = span(1, 2 ** 29);

export class Inputs {
  private readonly candidates: Candidate[] = [];
  private count = 0;

  constructor(private readonly writer: Writer) {}

  /** Adds the next input, and returns its value inside the kernel. */
  add(hint: string, fact: Fact): Value {
    const input = this.count++;
    const scalar = (type: 'f32' | 'i32' | 'bool') => {
      const name = this.writer.introduce(this.writer.fresh(hint), type);
      this.candidates.push({ input, type, declaration: `${name}: ${type}`, names: [name] });
      return name;
    };
    switch (fact.kind) {
      case 'constant':
        return literal(fact.value);
      case 'whole':
        return whole(scalar('i32'), fact.range, within(fact.range, I32) ? '' : scalar('f32'));
      case 'real':
        return real(scalar('f32'));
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

  private addArray(input: number, hint: string, { type, rank, components }: ArrayFact): Value {
    const name = this.writer.fresh(hint);
    const free = Array.from({ length: components ? rank - 1 : rank }, (_, i) => `${name}_n${i}`);
    const fixed = components ? [components] : [];
    const typeWith = (axes: string[]) => `${type}[${[...axes, ...fixed].join(', ')}] clamp`;
    const declaration = `${name}: ${typeWith(free)}`;
    this.candidates.push({ input, type: 'array', declaration, names: [name, ...free] });
    // A function takes the extents that it uses as scalars, so its array binds other names.
    this.writer.introduce(name, typeWith(free.map((extent) => `${extent}_own`)));
    const extents = free.map((extent) => whole(this.writer.introduce(extent, 'i32'), EXTENT));
    extents.push(...fixed.map(integer));
    return { kind: 'slice', name, type, extents, components, indices: [] };
  }
}
