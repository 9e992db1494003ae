// Kernels that the engine runs, on the CPU or through WebGPU.

import { Caller } from '../defer/call';
import { canWait, prepareToRead } from '../defer/deferral';
import type { Handle, HostArray } from '../engine/addon';
import { areSame } from '../engine/arrays';
import { nestCells } from '../engine/cells';
import { afterQueue, enqueue, type Job, type Operand, type Outcome } from '../engine/executable';
import { Resident } from '../engine/resident';
import { compile } from '../program';
import type { Definition } from '../translate/kernel';
import { NOTHING } from '../translate/value';
import { Choice, type Launch } from './choice';
import { nameIn, toUserFunction } from './functions';
import { Kernel } from './kernel';
import { arrayTypesFor, snapshot, toOperand, type KernelOperand } from './operands';
import { pixelsOf, type Picture } from './pixels';
import { Seeds } from './random';
import { Texture } from './texture';
import { inferTypes } from './type-names';
import type { Owner } from './types';
import { FEW_ROUNDS, Variants } from './variants';

/** Makes a value again only when one of the things that it depends on has changed. */
class Memo<T> {
  value?: T;
  private keys: unknown[] = [];

  get(keys: unknown[], make: () => T): T {
    if (this.value === undefined || !areSame(keys, this.keys)) {
      this.value = make();
      this.keys = keys;
    }
    return this.value;
  }
}

/** A kernel's name, or else the start of its text. */
function titleOf(source: string): string {
  const text = source.replace(/\s+/g, ' ');
  return `"${nameIn(source) ?? (text.length > 60 ? `${text.slice(0, 60)}...` : text)}"`;
}

export class NativeKernel extends Kernel {
  static override readonly mode: string = 'native';

  /** The Lockstep source that the last call ran. */
  translatedSource: string | null = null;
  readonly #variants = new Memo<Variants>();
  readonly #constants = new Memo<{ names: string[]; key: string; values: KernelOperand[] }>();
  readonly #seeds = new Memo<Seeds>();
  readonly #caller = new Caller(titleOf(this.source));
  #latest?: { launch: Launch; argumentCount: number; isCurrent: () => boolean };
  #choice?: Choice;
  #picture?: Picture;

  get engine(): 'cpu' | 'webgpu' {
    return 'cpu';
  }

  get hasDoubles(): boolean {
    return true;
  }

  get isAsync(): boolean {
    return this.asyncMode || this.engine === 'webgpu';
  }

  build(...values: unknown[]): void {
    this.#bind(values);
  }

  run(...values: unknown[]): unknown {
    this.#caller.count++;
    if (this.isAsync) return this.#runAsync(values);
    const operands = this.#bind(values);
    const choice = this.#choice as Choice;
    if (this.#mayDefer(choice, operands)) return this.#defer(choice, operands);
    const [job, finish] = this.#prepare(choice, operands);
    return finish(choice.variant.executable.run(job));
  }

  getPixels(flip = false): Uint8ClampedArray {
    const read = () => pixelsOf(this.#picture, flip);
    return this.isAsync ? (enqueue(read) as unknown as Uint8ClampedArray) : read();
  }

  override destroy(): void {
    this.gpu?.deferral.free();
    this.#variants.value?.free();
    this.#constants.value = this.#latest = this.#choice = undefined;
    super.destroy();
  }

  /** A test of whether the settings that `launch` reads are still as they are now. */
  watchSettings(): () => boolean {
    const { constants, randomSeed, changes } = this;
    const [before, output] = [{ ...changes }, this.output?.slice() ?? []];
    return () =>
      changes.code === before.code &&
      changes.constants === before.constants &&
      changes.seed === before.seed &&
      this.constants === constants &&
      Object.is(this.randomSeed, randomSeed) &&
      areSame(this.output ?? [], output);
  }

  /** `soleShape` is the shape of the kernel's argument, if it has just one. */
  launch(argumentCount: number, soleShape?: number[]): Launch {
    let launch = this.#currentLaunch(argumentCount);
    if (!launch) {
      launch = this.#readSettings(argumentCount, soleShape);
      this.#latest = { launch, argumentCount, isCurrent: this.watchSettings() };
    }
    return launch;
  }

  #currentLaunch(argumentCount: number): Launch | undefined {
    const latest = this.#latest;
    return latest?.argumentCount === argumentCount && latest.isCurrent()
      ? latest.launch
      : undefined;
  }

  #readSettings(argumentCount: number, soleShape?: number[]): Launch {
    const { argumentNames: names, changes, randomSeed } = this;
    const optional = this.parsed.node.params[argumentCount]?.type === 'AssignmentPattern';
    if (argumentCount !== names.length && !optional) {
      throw new Error(
        `${argumentCount < names.length ? 'not enough' : 'too many'} arguments for kernel, so its ` +
          `arguments are miss-aligned: it takes ${names.length} (${names.join(', ')}), ` +
          `and was given ${argumentCount}`,
      );
    }
    const output = this.extents(soleShape);
    const constants = this.#constants.get([this.constants, changes.constants], () => {
      const entries = Object.entries(this.constants ?? {});
      const values = entries.map(([name, value]) =>
        snapshot(toOperand(value, `constant "${name}"`, arrayTypesFor(this.gpu?.mode))),
      );
      const keys = entries.map(([name]) => name);
      return { names: keys, key: JSON.stringify(keys), values };
    });
    const variants = this.#variants.get([changes.code, constants.key, output.length], () => {
      this.#variants.value?.free();
      return this.#createVariants(constants.names, output.length);
    });
    // gpu.js's compute backends restart a seeded stream at each call, and its others go on.
    const repeats = this.gpu?.mode === 'webasm' || this.engine === 'webgpu';
    const seeds = this.#seeds.get([randomSeed, changes.seed], () => new Seeds(randomSeed, repeats));
    if (!this.built && this.gpu && !this.gpu.kernels.includes(this)) this.gpu.kernels.push(this);
    this.built = true;
    return { variants, constants: constants.values, output, seeds };
  }

  #createVariants(constantNames: string[], rank: number): Variants {
    const { parsed: source, declared, graphical, debug, dynamicOutput } = this;
    const { constantTypes, returnType } = declared;
    const argumentTypes = this.argumentNames.map((_, i) => declared.argumentTypes?.[i]);
    const functions = new Map(this.functions.map((added) => [added.name, toUserFunction(added)]));
    const subKernels = (this.subKernels ?? []).map((subKernel) => {
      const parsed = toUserFunction(subKernel);
      if (!functions.has(`${subKernel.property}`)) functions.set(`${subKernel.property}`, parsed);
      functions.set(subKernel.name, parsed);
      return parsed;
    });
    const doubles = this.gpu?.mode === 'cpu';
    const strict = doubles || (this.gpu?.strict ?? false);
    const definition: Definition = {
      root: { kind: 'function', source, node: source.node, argumentTypes, returnType },
      functions,
      subKernels,
      constantNames,
      rank,
      graphical,
      doubles,
      hasDoubles: this.hasDoubles,
      widensSums: !strict && this.hasDoubles,
      loopLimit: Math.min(Math.floor(this.loopMaxIterations) || 0, 2 ** 30),
    };
    const types = [...argumentTypes, ...constantNames.map((name) => constantTypes?.[name])];
    return new Variants(definition, types, {
      backend: this.engine,
      threads: this.poolSize ?? 0,
      strict,
      debug,
      dynamicOutput,
    });
  }

  async #runAsync(values: unknown[]): Promise<unknown> {
    const operands = this.#bind(values);
    const choice = this.#choice as Choice;
    if (this.#mayDefer(choice, operands)) return await afterQueue(this.#defer(choice, operands));
    return await choice.variant.executable.start(...this.#prepare(choice, operands));
  }

  /** Returns the operands for the choice that it leaves. */
  #bind(values: unknown[]): Operand[] {
    const choice = this.#choice;
    const isCurrent = choice && choice.launch === this.#currentLaunch(values.length);
    return (isCurrent ? choice.repeat(values) : undefined) ?? this.#choose(values);
  }

  #choose(values: unknown[]): Operand[] {
    let choice = this.#choice;
    const types = arrayTypesFor(this.gpu?.mode);
    const inputs = this.argumentNames.map((name, i) =>
      i < values.length ? toOperand(values[i], `argument "${name}"`, types) : NOTHING,
    );
    const launch = this.launch(values.length, soleShapeOf(inputs));
    inputs.push(...launch.constants, ...launch.output);
    const variant = launch.variants.choose(inputs);
    if (choice?.variant !== variant || choice.launch !== launch) {
      choice = this.#choice = new Choice(launch, variant, this.#caller);
    }
    this.translatedSource = variant.source;
    this.inferred ??= inferTypes(this, values, variant.components[0]);
    return choice.bind(values, inputs);
  }

  /** In its cpu mode gpu.js has no textures, and programs rely on that. */
  get #givesTextures(): boolean {
    return this.pipeline && !this.graphical && this.gpu?.mode !== 'cpu';
  }

  /** A kernel that may stop with an error runs at once, so that its call throws. */
  #mayDefer({ variant, results }: Choice, operands: Operand[]): boolean {
    if (!this.#givesTextures || !this.gpu || variant.mayFail) return false;
    // Long loops gain nothing from running with other calls, and could hold up the event loop.
    if (this.isAsync && variant.rounds > FEW_ROUNDS) return false;
    if (this.engine === 'webgpu' && !WebGPUKernel.isSupported) return false;
    return canWait(operands, results[0]);
  }

  #defer(choice: Choice, operands: Operand[]): unknown {
    const { deferral } = this.gpu as Owner;
    const { launch, results } = choice;
    const batch = deferral.open(launch.variants.settings);
    batch.add(choice.callee, operands);
    const given = this.subKernels
      ? this.arrange(results.map((each) => this.#toTexture(batch.addResult(each), launch.output)))
      : this.#toTexture(batch.addResult(results[0]), launch.output);
    deferral.close(batch, this.isAsync ? choice.work : null);
    return given;
  }

  #toTexture(contents: Resident, output: number[]): Texture {
    return new Texture(contents, output, this, this.engine === 'webgpu');
  }

  #prepare(choice: Choice, operands: Operand[]): [Job, (outcomes: Outcome[]) => unknown] {
    const {
      launch: { output },
      results,
      work,
    } = choice;
    const { graphical } = choice.launch.variants.definition;
    const stays = this.#givesTextures;
    const destinations = stays ? results.map(() => null) : results;
    const toResult = (outcome: Outcome, i: number) =>
      stays
        ? this.#toTexture(new Resident(outcome as Handle<'array'>, results[i]), output)
        : nestCells(outcome as HostArray, output.length);
    const finish = (outcomes: Outcome[]) => {
      if (!graphical) return this.arrange(outcomes.map(toResult));
      const bytes = new Uint8ClampedArray((outcomes[0] as HostArray).data.buffer);
      this.#picture = { bytes, width: output[0] };
      return undefined;
    };
    prepareToRead(operands, this.isAsync);
    return [{ operands, destinations, work }, finish];
  }
}

/** The shape of a kernel's argument, if it has just one and that is an array. */
function soleShapeOf([sole, ...others]: (KernelOperand | undefined)[]): number[] | undefined {
  if (others.length > 0 || typeof sole !== 'object' || sole.kind !== 'array') return undefined;
  return sole.contents.shape.slice(0, sole.components ? -1 : undefined);
}

const probes = new Map<string, boolean>();

/** Whether there is an adapter that computes in this type. Only running a kernel can tell. */
function gpuComputesIn(type: 'f32' | 'f64'): boolean {
  if (!probes.has(type)) {
    const source = `kernel probe() -> f32 over (x: 2) { return f32(${type}(x) / 3); }`;
    const probe = compile(source, { backend: 'webgpu' });
    try {
      probe.run('probe');
      probes.set(type, true);
    } catch {
      probes.set(type, false);
    }
    void probe.destroy();
  }
  return probes.get(type) === true;
}

export class WebGPUKernel extends NativeKernel {
  static override readonly mode = 'webgpu';

  static override get isSupported(): boolean {
    return gpuComputesIn('f32');
  }

  override get engine(): 'webgpu' {
    return 'webgpu';
  }

  override get hasDoubles(): boolean {
    return gpuComputesIn('f64');
  }
}
