// The code that was chosen for a kernel's call. A loop of small calls spends most of its time in
// choosing, so a call that is like the last only has its arguments put in their places.

import type { Callee, Caller } from '../defer/call';
import { bytesOf, countOf } from '../engine/arrays';
import type { Operand } from '../engine/executable';
import { carriesArray, partOf, type KernelOperand } from './operands';
import type { Seeds } from './random';
import { CONTENTS, Texture } from './texture';
import { resultShapes, type Variant, type Variants } from './variants';

/** A kernel's settings as they stand at one call. A pipeline keeps this for each step. */
export interface Launch {
  variants: Variants;
  constants: KernelOperand[];
  output: number[];
  seeds: Seeds;
}

/** Textures that one choice has made share their shape, which then stands for all about them. */
function likenessOf(value: unknown): unknown {
  return value instanceof Texture ? value[CONTENTS].shape : typeof value;
}

export class Choice {
  readonly results: Callee['results'];
  /** Plans keep this, so it must not lead to the kernel's constants. */
  readonly callee: Callee;
  /** A bound on a call's operations. */
  readonly work: number;
  /** Of the last call, if it had only numbers, Booleans and textures. */
  private last?: { likenesses: unknown[]; fixed: (Operand | undefined)[] };

  constructor(
    readonly launch: Launch,
    readonly variant: Variant,
    caller: Caller,
  ) {
    const type = launch.variants.definition.graphical ? 'u32' : 'f32';
    this.results = resultShapes(variant, launch.output).map((shape) => ({
      type,
      shape,
      bytes: bytesOf({ type, shape }),
    }));
    const takesArray = variant.parameters.map(carriesArray);
    this.callee = { caller, code: variant, takesArray, results: this.results };
    this.work = variant.work * countOf(launch.output);
  }

  /** `inputs` are those that the variant was chosen for, and start with those of `values`. */
  bind(values: unknown[], inputs: KernelOperand[]): Operand[] {
    const { parameters, usesRandom } = this.variant;
    if (usesRandom) inputs.push(this.launch.seeds.next(), 0);
    const operands = parameters.map(({ input, type }) => partOf(inputs[input], type));
    const isPlain = (value: unknown) =>
      typeof value === 'number' || typeof value === 'boolean' || value instanceof Texture;
    const fixed = operands.map((operand, i) =>
      parameters[i].input < values.length ? undefined : operand,
    );
    const mayRepeat = !usesRandom && values.every(isPlain);
    this.last = mayRepeat ? { likenesses: values.map(likenessOf), fixed } : undefined;
    return operands;
  }

  /** The operands for these arguments, if they would lead to the same choice as the last. */
  repeat(values: unknown[]): Operand[] | undefined {
    const { last, variant } = this;
    const { variants } = this.launch;
    if (!last || !variants.isLatest(variant)) return undefined;
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (likenessOf(value) !== last.likenesses[i]) return undefined;
      if (typeof value === 'number' && !variants.admits(i, value)) return undefined;
    }
    const operands = last.fixed.slice();
    for (let i = 0; i < operands.length; i++) {
      if (operands[i] !== undefined) continue;
      const { input, type } = variant.parameters[i];
      const value = values[input];
      operands[i] = value instanceof Texture ? value[CONTENTS] : partOf(value as number, type);
    }
    return operands as Operand[];
  }
}
