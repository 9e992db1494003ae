// The translations of one kernel, and the choice among them for a call's inputs.

import { addon } from '../engine/addon';
import { Executable, type RunSettings } from '../engine/executable';
import type { Fact, NumberFact } from '../translate/inputs';
import { translate, type Definition, type Translation } from '../translate/kernel';
import type { ElementType } from '../translate/value';
import { admits, widen } from './facts';
import { layoutOf, type Described } from './operands';

export interface Variant extends Translation {
  executable: Executable;
}

export interface CompileSettings extends RunSettings {
  strict: boolean;
  debug: boolean;
}

/** The shapes of a call's results. `output` has x first. */
export function resultShapes({ components }: Translation, output: number[]): number[][] {
  const domain = output.toReversed();
  return components.map((length) => (length ? [...domain, length] : domain));
}

/** Inputs are listed as the translator takes them: arguments, constants, the output's extents. */
export class Variants {
  private readonly numbers: (NumberFact | undefined)[] = [];
  /** Valid for `numbers` as they stand. */
  private readonly bySignature = new Map<string, Variant>();
  /** Wider facts mostly give the same source, and then nothing is compiled. */
  private readonly bySource = new Map<string, Executable>();
  private readonly argumentCount: number;

  /** `types` has gpu.js's name for the type of each input that the user declared. */
  constructor(
    readonly definition: Definition,
    private readonly types: (string | undefined)[],
    private readonly settings: CompileSettings,
  ) {
    this.argumentCount = definition.root.node.params.length;
  }

  /** Makes every later choice fit this value too. */
  observe(input: number, value: number): void {
    if (admits(this.numbers[input], value)) return;
    const constant = input - this.argumentCount;
    const isConstant = constant >= 0 && constant < this.definition.constantNames.length;
    this.numbers[input] = widen(this.numbers[input], value, isConstant);
    this.bySignature.clear();
  }

  /** A test of whether a value fits what a choice made now would assume of this input. */
  assumption(input: number): (value: unknown) => boolean {
    const fact = this.numbers[input];
    return (value) => typeof value !== 'number' || admits(fact, value);
  }

  choose(inputs: Described[]): Variant {
    let signature = '';
    inputs.forEach((value, i) => {
      if (typeof value === 'number') this.observe(i, value);
      else signature += `${i}${this.describe(value, i)},`;
    });
    let variant = this.bySignature.get(signature);
    if (!variant) {
      variant = this.build(inputs.map((value, i) => this.factAbout(value, i)));
      this.bySignature.set(signature, variant);
    }
    return variant;
  }

  /** Frees what was compiled. A later choice compiles it again. */
  free(): void {
    for (const executable of this.bySource.values()) executable.free(true);
    this.bySource.clear();
    this.bySignature.clear();
  }

  private describe(value: Exclude<Described, number>, input: number): string {
    const fact = this.factAbout(value, input);
    if (fact.kind === 'unusable' && fact.isUndefined) return 'undefined';
    if (fact.kind !== 'array') return fact.kind;
    return `${fact.type} ${fact.rank} ${fact.components} ${fact.layout}`;
  }

  private factAbout(value: Described, input: number): Fact {
    if (typeof value === 'number') return this.numbers[input] ?? { kind: 'real' };
    if (typeof value === 'boolean') return { kind: 'bool' };
    if (value.kind === 'unusable') return value;
    const { type, shape } = value.contents;
    const name = this.types[input];
    const declared = name ? Number(/\(([234])\)$/.exec(name)?.[1]) : 0;
    const components = declared === shape.at(-1) ? declared : value.components;
    return {
      kind: 'array',
      type: type as ElementType,
      rank: shape.length,
      components,
      layout: layoutOf(value),
    };
  }

  private build(facts: Fact[]): Variant {
    const translation = translate(this.definition, facts);
    const { source } = translation;
    let executable = this.bySource.get(source);
    if (!executable) {
      if (this.settings.debug) console.log(source);
      const program = addon.compile(source, 'translated kernel', this.settings.strict, []);
      executable = new Executable(program, 'main', this.settings);
      this.bySource.set(source, executable);
    }
    return { ...translation, executable };
  }
}
