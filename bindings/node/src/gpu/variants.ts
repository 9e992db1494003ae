// The translations of one kernel, and the choice among them for a call's inputs.

import { addon } from '../engine/addon';
import { countOf } from '../engine/arrays';
import { Executable, type RunSettings } from '../engine/executable';
import type { Fact, NumberFact } from '../translate/inputs';
import { translate, type Definition, type Translation } from '../translate/kernel';
import type { ElementType } from '../translate/value';
import { admits, widen } from './facts';
import { kindOf, layoutOf, longestAxis, type Described } from './operands';

export interface Variant extends Translation {
  readonly executable: Executable;
}

export interface CompileSettings extends RunSettings {
  strict: boolean;
  debug: boolean;
  dynamicOutput: boolean;
}

/** A kind of input that `kindOf` never gives. */
const ONE_COLUMN = -Infinity;

/** Loops that run no more than this cost a cell little. */
export const FEW_ROUNDS = 128;

/**
 * Whether the code has a number close to the extent, as in `x === 1023`. Only if the extent is a
 * constant too can the engine see that such a test is for an edge, and leave it out of the interior.
 */
function namesEdge(source: string, extent: number): boolean {
  const isClose = (digits: string) => Math.abs(Number(digits) - extent) <= Math.min(64, extent / 4);
  return extent > 8 && (source.match(/\b\d+\b/g) ?? []).some(isClose);
}

/**
 * Whether the extent counts a few long rows or planes, such as real and imaginary parts. The engine
 * would otherwise take `y === 0` for a test of an edge.
 */
function countsPlanes(extent: number, output: number[]): boolean {
  return extent >= 2 && extent <= 4 && countOf(output) >= 4096;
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
  /** The last choice, and the kinds of its inputs. */
  private latest?: Variant;
  private readonly kinds: number[] = [];
  private readonly argumentCount: number;
  /** The input that is the output's extent in x. */
  private readonly widthInput: number;

  /** `types` has gpu.js's name for the type of each input that the user declared. */
  constructor(
    readonly definition: Definition,
    private readonly types: (string | undefined)[],
    readonly settings: CompileSettings,
  ) {
    this.argumentCount = definition.root.node.params.length;
    this.widthInput = this.argumentCount + definition.constantNames.length;
  }

  /** Whether it was the last choice, and all that it assumes still stands. */
  isLatest(variant: Variant): boolean {
    return variant === this.latest;
  }

  admits(input: number, value: number): boolean {
    return admits(this.numbers[input], value);
  }

  /** Makes every later choice fit this value too. */
  observe(input: number, value: number): void {
    if (this.admits(input, value)) return;
    const isConstant =
      input < this.widthInput ? input >= this.argumentCount : !this.settings.dynamicOutput;
    this.numbers[input] = widen(this.numbers[input], value, isConstant, input < this.argumentCount);
    this.bySignature.clear();
    this.latest = undefined;
  }

  /** A test of whether a value fits what a choice made now would assume of this input. */
  assumption(input: number): (value: unknown) => boolean {
    const fact = this.numbers[input];
    return (value) => typeof value !== 'number' || admits(fact, value);
  }

  choose(inputs: Described[]): Variant {
    const { kinds } = this;
    for (let i = 0; i < inputs.length; i++) {
      const value = inputs[i];
      if (typeof value === 'number') this.observe(i, value);
      const kind = value === 1 && i === this.widthInput ? ONE_COLUMN : kindOf(value);
      if (kind !== kinds[i]) this.latest = undefined;
      kinds[i] = kind;
    }
    if (this.latest) return this.latest;
    const signature = kinds.join();
    this.latest =
      this.bySignature.get(signature) ??
      this.build(inputs.map((value, i) => this.factAbout(value, i)));
    this.bySignature.set(signature, this.latest);
    return this.latest;
  }

  /** Frees what was compiled. A variant that is used later is compiled again. */
  free(): void {
    for (const executable of this.bySource.values()) executable.free(true);
    this.bySource.clear();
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
      longest: longestAxis(value),
    };
  }

  /** The output's extents stay free, so that other sizes share the code, unless that is slow. */
  private translate(facts: Fact[]): Translation {
    const { definition, widthInput } = this;
    const extents = facts
      .slice(widthInput)
      .map((fact) => (fact.kind === 'constant' ? fact.value : 0));
    const free = facts.map((fact, i) =>
      i >= widthInput && fact.kind === 'constant' && !countsPlanes(fact.value, extents)
        ? widen(undefined, fact.value, false)
        : fact,
    );
    const general = translate(definition, free);
    // With no x to differ between lanes, the engine makes scalar code, which has less latency.
    if (this.kinds[widthInput] === ONE_COLUMN && general.rounds > FEW_ROUNDS) {
      return translate(definition, facts.with(widthInput, { kind: 'constant', value: 1 }));
    }
    const isFixed = extents.some((extent) => namesEdge(general.source, extent));
    return isFixed ? translate(definition, facts) : general;
  }

  private build(facts: Fact[]): Variant {
    const translation = this.translate(facts);
    const compiled = () => this.compile(translation.source);
    compiled();
    return {
      ...translation,
      get executable() {
        return compiled();
      },
    };
  }

  private compile(source: string): Executable {
    let executable = this.bySource.get(source);
    if (!executable) {
      if (this.settings.debug) console.log(source);
      const program = addon.compile(source, 'translated kernel', this.settings.strict, []);
      executable = new Executable(program, 'main', this.settings);
      this.bySource.set(source, executable);
    }
    return executable;
  }
}
