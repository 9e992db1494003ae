// A kernel's settings and their chained setters, whatever runs it.

import { FunctionSource } from '../translate/source';
import { exportKernel } from './exporting';
import { toAddedFunction, typesInOrder, type AddedFunction } from './functions';
import { toExtents } from './input';
import { functionsIn, functionsOf } from './native-functions';
import type * as api from './types';

/** Throws if the user supplied something that only a browser or OpenGL could use. */
export function refuseUnsupported(settings: { canvas?: unknown; context?: unknown }): void {
  if (settings.canvas || settings.context) {
    throw new Error(
      'a canvas or WebGL context is not supported: Lockstep runs without a browser. ' +
        'Use graphical: true and getPixels() instead.',
    );
  }
}

/** Settings that are stored as they are given. */
const PLAIN_SETTINGS = [
  'constants',
  'pipeline',
  'immutable',
  'graphical',
  'asyncMode',
  'dynamicOutput',
  'dynamicArguments',
  'loopMaxIterations',
  'randomSeed',
  'poolSize',
  'debug',
  'precision',
  'tactic',
  'strictIntegers',
  'optimizeFloatMemory',
  'fixIntegerDivisionAccuracy',
  'useLegacyEncoder',
] as const;

/** gpu.js's first version had these. */
interface OldSettings {
  outputToTexture?: boolean;
  outputImmutable?: boolean;
  floatOutput?: boolean;
  floatTextures?: boolean;
}

/** gpu.js's names for the types of a kernel's inputs and result. */
export interface TypeNames {
  argumentTypes: (string | undefined)[] | null;
  constantTypes: Record<string, string> | null;
  returnType: string | null;
}

export abstract class Kernel {
  static readonly mode: string;
  static readonly features = Object.freeze({
    kernelMap: true,
    isIntegerDivisionAccurate: true,
    isFloatRead: true,
    isTextureFloat: true,
    maxTextureSize: Infinity,
  });

  static get isSupported(): boolean {
    return true;
  }

  readonly source: string;
  readonly argumentNames: string[];
  readonly canvas = null;
  readonly context = null;
  /** A kernel never moves to another backend, so there is never a reason. */
  readonly fallbackReason = null;
  built = false;

  output: number[] | null = null;
  constants: object | null = null;
  functions: AddedFunction[] = [];
  subKernels: api.ISubKernel[] | null = null;
  pipeline = false;
  graphical = false;
  asyncMode = false;
  dynamicOutput = false;
  loopMaxIterations = 0;
  randomSeed: number | null = null;
  poolSize: number | null = null;
  debug = false;

  // These change nothing: results are always new f32 arrays, and arguments may change size.
  immutable = false;
  dynamicArguments = false;
  precision: api.Precision | null = 'single';
  tactic: api.Tactic | null = null;
  strictIntegers = false;
  optimizeFloatMemory: boolean | null = null;
  fixIntegerDivisionAccuracy: boolean | null = null;
  useLegacyEncoder = false;

  protected readonly parsed: FunctionSource;
  protected readonly declared: TypeNames = {
    argumentTypes: null,
    constantTypes: null,
    returnType: null,
  };
  /** What the first call showed. It is only reported: later calls may pass other types. */
  protected inferred: TypeNames | null = null;
  /** Count the changes that need a new translation, new copies of constants, and new seeds. */
  protected readonly changes = { code: 0, constants: 0, seed: 0 };

  constructor(
    source: api.KernelFunction | string,
    settings: api.IGPUKernelSettings & OldSettings = {},
    readonly gpu: api.Owner | null = null,
  ) {
    refuseUnsupported(settings);
    this.source = String(source);
    this.parsed = new FunctionSource(this.source, 'the kernel');
    this.argumentNames = this.parsed.parameterNames;
    this.pipeline = settings.outputToTexture ?? false;
    this.immutable = settings.outputImmutable ?? false;
    this.optimizeFloatMemory = settings.floatTextures ?? null;
    if (settings.graphical || settings.floatOutput === false) this.precision = 'unsigned';
    this.constantTypes = settings.constantTypes ?? null;
    this.returnType = settings.returnType ?? null;
    for (const name of PLAIN_SETTINGS) {
      if (settings[name] !== undefined) Object.assign(this, { [name]: settings[name] });
    }
    if (settings.output) this.setOutput(settings.output);
    if (settings.functions) this.setFunctions(Object.values(settings.functions));
    if (settings.injectedNative) this.setInjectedNative(settings.injectedNative);
    if (settings.nativeFunctions) this.setNativeFunctions(Object.values(settings.nativeFunctions));
    for (const subKernel of settings.subKernels ?? []) this.addSubKernel(subKernel);
    if (settings.argumentTypes) {
      // Where a minifier has renamed the parameters, the keys are still in their order.
      const types = settings.argumentTypes;
      const isNamed = Object.keys(types).every((key) => this.argumentNames.includes(key));
      this.setArgumentTypes(isNamed ? types : Object.values(types));
    }
  }

  get argumentTypes(): TypeNames['argumentTypes'] {
    return this.declared.argumentTypes ?? this.inferred?.argumentTypes ?? null;
  }

  set argumentTypes(types) {
    this.declared.argumentTypes = types;
  }

  get constantTypes(): TypeNames['constantTypes'] {
    return this.declared.constantTypes ?? this.inferred?.constantTypes ?? null;
  }

  set constantTypes(types) {
    this.declared.constantTypes = types;
  }

  get returnType(): TypeNames['returnType'] {
    return this.declared.returnType ?? this.inferred?.returnType ?? null;
  }

  set returnType(type) {
    this.declared.returnType = type;
  }

  /** Prepares the kernel for these arguments, without running it. */
  abstract build(...values: unknown[]): void;
  abstract run(...values: unknown[]): unknown;
  /** A graphical kernel's RGBA bytes, from the top row down, or with `flip` from the bottom up. */
  abstract getPixels(flip?: boolean): Uint8ClampedArray;

  /** Frees what the kernel holds. Its results stay valid, and a later call builds it again. */
  destroy(): void {
    const index = this.gpu?.kernels.indexOf(this) ?? -1;
    if (index >= 0) this.gpu?.kernels.splice(index, 1);
    this.built = false;
  }

  setOutput(output: api.OutputSize): this {
    const extents = toExtents(output);
    const isFixed = this.built && !this.dynamicOutput && !/^(cpu|dev)$/.test(this.gpu?.mode ?? '');
    if (isFixed && extents.join() !== this.output?.join()) {
      throw new Error('Resizing a kernel with dynamicOutput: false is not possible');
    }
    this.output = extents;
    return this;
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- gpu.js has it
  setConstants<T extends object>(constants: T): this {
    this.changes.constants++;
    return this.assign({ constants });
  }

  setRandomSeed(randomSeed: number | null): this {
    this.changes.seed++;
    return this.assign({ randomSeed });
  }

  addFunction(source: api.GPUFunction, settings?: api.IGPUFunctionSettings): this {
    return this.redefine({ functions: [...this.functions, toAddedFunction(source, settings)] });
  }

  /** Adds to the functions that the kernel already has, as gpu.js does. */
  setFunctions(functions: api.GPUFunction[]): this {
    for (const source of functions) this.addFunction(source);
    return this;
  }

  addSubKernel(subKernel: api.ISubKernel): this {
    for (const key of ['source', 'property', 'name'] as const) {
      if (!subKernel[key] && subKernel[key] !== 0)
        throw new Error(`subKernel missing "${key}" property`);
    }
    return this.redefine({ subKernels: [...(this.subKernels ?? []), subKernel] });
  }

  setSubKernels(subKernels: api.ISubKernel[]): this {
    this.redefine({ subKernels: null });
    for (const subKernel of subKernels) this.addSubKernel(subKernel);
    return this;
  }

  setArgumentTypes(types: api.ITypesList): this {
    const keys = Array.isArray(types) ? [] : Object.keys(types);
    const unknown = keys.find((key) => !this.argumentNames.includes(key));
    if (unknown !== undefined) throw new Error(`unable to find argument ${unknown}`);
    return this.redefine({ argumentTypes: typesInOrder(types, this.argumentNames) });
  }

  setConstantTypes(constantTypes: Record<string, string>): this {
    return this.redefine({ constantTypes });
  }

  setGraphical(graphical: boolean): this {
    return this.redefine({ graphical, precision: graphical ? 'unsigned' : this.precision });
  }

  setLoopMaxIterations(loopMaxIterations: number): this {
    return this.redefine({ loopMaxIterations });
  }

  setDebug(debug: boolean): this {
    return this.redefine({ debug });
  }

  setPipeline(pipeline: boolean): this {
    return this.assign({ pipeline });
  }

  setAsyncMode(asyncMode: boolean): this {
    return this.assign({ asyncMode });
  }

  setImmutable(immutable: boolean): this {
    return this.assign({ immutable });
  }

  setDynamicOutput(dynamicOutput: boolean): this {
    return this.assign({ dynamicOutput });
  }

  setDynamicArguments(dynamicArguments: boolean): this {
    return this.assign({ dynamicArguments });
  }

  setPrecision(precision: api.Precision): this {
    return this.assign({ precision });
  }

  setTactic(tactic: api.Tactic): this {
    return this.assign({ tactic });
  }

  setStrictIntegers(strictIntegers: boolean): this {
    return this.assign({ strictIntegers });
  }

  setOptimizeFloatMemory(optimizeFloatMemory: boolean): this {
    return this.assign({ optimizeFloatMemory });
  }

  setFixIntegerDivisionAccuracy(fixIntegerDivisionAccuracy: boolean): this {
    return this.assign({ fixIntegerDivisionAccuracy });
  }

  setUseLegacyEncoder(useLegacyEncoder: boolean): this {
    return this.assign({ useLegacyEncoder });
  }

  /** @deprecated Use setOutput. */
  setDimensions(output: api.OutputSize): this {
    return this.setOutput(output);
  }

  /** @deprecated Use setPipeline. */
  setOutputToTexture(pipeline: boolean): this {
    return this.assign({ pipeline });
  }

  /** @deprecated Use setDynamicOutput and setDynamicArguments. */
  setHardcodeConstants(flag: boolean): this {
    return this.assign({ dynamicOutput: flag, dynamicArguments: flag });
  }

  /** @deprecated It does nothing. */
  setWarnVarUsage(): this {
    return this;
  }

  /** @deprecated Use canvas. */
  getCanvas(): null {
    return this.canvas;
  }

  /** @deprecated Use context. */
  getWebGl(): null {
    return this.context;
  }

  setCanvas(canvas: unknown): this {
    refuseUnsupported({ canvas });
    return this;
  }

  setContext(context: unknown): this {
    refuseUnsupported({ context });
    return this;
  }

  setNativeFunctions(nativeFunctions: api.IGPUNativeFunction[]): this {
    return this.setFunctions(nativeFunctions.flatMap(functionsOf));
  }

  addNativeFunction(name: string, source: string, settings?: api.IGPUFunctionSettings): this {
    return this.setNativeFunctions([{ name, source, settings }]);
  }

  setInjectedNative(injectedNative: string): this {
    return this.setFunctions(functionsIn(injectedNative));
  }

  /** What createKernel() needs to make this kernel again. */
  toJSON(): api.IKernelJSON {
    const { output, argumentNames, functions, subKernels } = this;
    const plain = Object.fromEntries(PLAIN_SETTINGS.map((name) => [name, this[name]]));
    return {
      source: this.source,
      settings: { ...plain, ...this.declared, output, argumentNames, functions, subKernels },
    };
  }

  /** The text of a function that makes this kernel again. gpu.js needs the arguments; this does not. */
  toString(...values: unknown[]): string;
  toString(): string {
    return exportKernel(this.toJSON(), this.gpu);
  }

  /** A kernel map's object of results, or else the only result. */
  arrange<T>(results: T[]): T | Record<string, T> {
    if (!this.subKernels) return results[0];
    const mapped = this.subKernels.map(({ property }, i): [string, T] => [
      `${property}`,
      results[i + 1],
    ]);
    return { result: results[0], ...Object.fromEntries(mapped) };
  }

  /** The output's extents, x first. A kernel with one array and no output takes that array's. */
  protected extents(soleShape?: number[]): number[] {
    if (!this.output?.length) {
      if (!soleShape) {
        throw new Error(
          'the kernel has no output: Auto output only supported for kernels with only one input',
        );
      }
      this.output = soleShape.toReversed();
    }
    const { output } = this;
    if (output.length > 3) throw new Error('kernel.output has more than three dimensions');
    if (this.graphical && output.length !== 2) {
      throw new Error('Output must have 2 dimensions on graphical mode');
    }
    return output.map((extent, i) => {
      if (extent >= 1 && extent < 2 ** 31) return Math.floor(extent);
      throw new Error(
        `kernel.output[${i}] incorrectly defined as \`${extent}\`, needs to be numeric, and greater than 0`,
      );
    });
  }

  private assign(settings: Partial<Kernel>): this {
    return Object.assign(this, settings);
  }

  private redefine(settings: Partial<Kernel>): this {
    this.changes.code++;
    return this.assign(settings);
  }
}
