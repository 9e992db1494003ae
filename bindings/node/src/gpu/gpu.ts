// gpu.js's GPU class.

import { setTimeout } from 'node:timers/promises';
import { Deferral } from '../defer/deferral';
import { enqueue } from '../engine/executable';
import { isStrict } from '../program';
import { DevKernel } from './dev-kernel';
import { nameIn } from './functions';
import { refuseUnsupported, type Kernel } from './kernel';
import { functionsIn, functionsOf } from './native-functions';
import { NativeKernel, WebGPUKernel } from './native-kernel';
import { Pipeline } from './pipeline';
import { Recording } from './recording';
import { kernelShortcut, pipelineShortcut } from './shortcuts';
import type { IKernelRunShortcut, IPipelineRunShortcut } from './shortcuts';
import { Texture } from './texture';
import type * as api from './types';

const ON_CPU = ['native', 'gpu', 'cpu', 'async', 'webasm', 'headlessgl', 'webgl', 'webgl2'];

function kernelClassFor(mode: string): typeof NativeKernel | typeof DevKernel {
  if (ON_CPU.includes(mode)) return NativeKernel;
  if (mode === 'dev') return DevKernel;
  if (mode === 'webgpu') return WebGPUKernel;
  throw new Error(`A requested mode of "${mode}" and is not supported`);
}

export class GPU {
  static readonly isGPUSupported = true as boolean;
  static readonly isKernelMapSupported = true as boolean;
  static readonly isSinglePrecisionSupported = true as boolean;
  static readonly isWebAssemblySupported = true as boolean;
  static readonly isWebGLSupported = false as boolean;
  static readonly isWebGL2Supported = false as boolean;
  static readonly isHeadlessGLSupported = false as boolean;
  static readonly isCanvasSupported = false as boolean;
  static readonly isOffscreenCanvasSupported = false as boolean;
  static readonly isGPUHTMLImageArraySupported = false as boolean;

  static get isWebGPUSupported(): boolean {
    return WebGPUKernel.isSupported;
  }

  static isWebGPUAvailable(): Promise<boolean> {
    return Promise.resolve(WebGPUKernel.isSupported);
  }

  static disableValidation(): void {
    // Kernels are always checked, and it costs next to nothing.
  }

  static enableValidation(): void {
    // See disableValidation.
  }

  /** The mode that was asked for. `Kernel.mode` says what runs. */
  readonly mode: string;
  readonly Kernel: typeof NativeKernel | typeof DevKernel;
  readonly strict: boolean;
  readonly canvas = null;
  readonly context = null;
  readonly kernels: Kernel[] = [];
  readonly pipelines: Pipeline[] = [];
  readonly deferral = new Deferral();
  functions: api.GPUFunction[];
  nativeFunctions: api.IGPUNativeFunction[] = [];
  injectedNative: string | null = null;

  constructor(given?: api.IGPUSettings | null) {
    const settings = given ?? {};
    refuseUnsupported(settings);
    this.mode = settings.mode ?? 'native';
    this.Kernel = kernelClassFor(this.mode);
    this.strict = isStrict(settings.math);
    this.functions = [...(settings.functions ?? [])];
    this.setNativeFunctions(Object.values(settings.nativeFunctions ?? []));
  }

  // The type parameters are gpu.js's, so that typed programs compile as they are.
  // eslint-disable-next-line @typescript-eslint/no-unused-vars, @typescript-eslint/no-unnecessary-type-parameters
  createKernel<_Signature = unknown, _Constants = unknown>(
    source: api.KernelFunction | string | api.IKernelJSON,
    settings?: api.IGPUKernelSettings | null,
  ): IKernelRunShortcut;
  createKernel(source: unknown, settings?: api.IGPUKernelSettings | null): IKernelRunShortcut {
    if (source === undefined) throw new Error('Missing source parameter');
    const json = Object(source) as Partial<api.IKernelJSON>;
    if (typeof json.source === 'string') {
      return this.createKernel(json.source, { ...json.settings, ...settings });
    }
    if (typeof source !== 'function' && typeof source !== 'string') {
      throw new Error('source parameter not a function');
    }
    const functions = [...this.functions, ...Object.values(settings?.functions ?? [])];
    const asyncMode = this.mode === 'async' || settings?.asyncMode;
    const { nativeFunctions, injectedNative } = this;
    const kernel = new this.Kernel(
      source as api.KernelFunction,
      { nativeFunctions, injectedNative, ...settings, functions, asyncMode },
      this,
    );
    this.kernels.push(kernel);
    return kernelShortcut(kernel);
  }

  /** A kernel that also returns what each of `subKernels` last returned in each cell. */
  // eslint-disable-next-line @typescript-eslint/no-unused-vars, @typescript-eslint/no-unnecessary-type-parameters
  createKernelMap<_Signature = unknown, _Constants = unknown>(
    subKernels: Record<string, api.KernelFunction | string> | (api.KernelFunction | string)[],
    root: api.KernelFunction | string,
    settings?: api.IGPUKernelSettings,
  ): IKernelRunShortcut<api.IMappedKernelResult> {
    const listed = Object.entries(subKernels).map(([key, given]): api.ISubKernel => {
      const source = String(given);
      const name = nameIn(source) ?? ((typeof given === 'function' && given.name) || key);
      return { name, source, property: Array.isArray(subKernels) ? Number(key) : key };
    });
    const kernel: unknown = this.createKernel(root, { ...settings, subKernels: listed });
    return kernel as IKernelRunShortcut<api.IMappedKernelResult>;
  }

  createPipeline(
    orchestrate: api.PipelineFunction,
    settings?: api.IPipelineSettings,
  ): IPipelineRunShortcut {
    if (typeof orchestrate !== 'function') {
      throw new Error('createPipeline requires an orchestration function');
    }
    if (this.mode === 'dev') throw new Error('createPipeline is not supported in dev mode');
    const pipeline = new Pipeline(this, orchestrate, settings);
    this.pipelines.push(pipeline);
    return pipelineShortcut(pipeline);
  }

  /** Takes kernels, then a function that calls them. Their results stay with the engine. */
  combineKernels(
    ...given: api.KernelFunction[]
  ): (...values: api.KernelVariable[]) => api.KernelOutput {
    const kernels = given.slice(0, -1) as unknown as Kernel[];
    const combined = given[given.length - 1];
    if (kernels.some((kernel) => kernel.asyncMode) || this.mode === 'webgpu') {
      throw new Error(
        `mode '${this.mode === 'webgpu' ? 'webgpu' : 'async'}' does not yet support combineKernels; use createPipeline`,
      );
    }
    return function (this: unknown, ...values) {
      const before = kernels.map((kernel) => kernel.pipeline);
      for (const kernel of kernels) kernel.pipeline = true;
      try {
        const result: unknown = Reflect.apply(combined, this, values);
        return (Recording.active ? result : readTextures(result)) as api.KernelOutput;
      } finally {
        kernels.forEach((kernel, i) => (kernel.pipeline = before[i]));
      }
    };
  }

  /** Kernels made afterwards can call it. */
  addFunction(source: api.KernelFunction | string, settings?: api.IGPUFunctionSettings): this {
    this.functions.push({ source, settings });
    return this;
  }

  setFunctions(functions: api.GPUFunction[]): this {
    this.functions = [...functions];
    return this;
  }

  setNativeFunctions(nativeFunctions: api.IGPUNativeFunction[]): this {
    nativeFunctions.forEach(functionsOf); // which refuses GLSL now, and not at createKernel()
    this.nativeFunctions = [...nativeFunctions];
    return this;
  }

  addNativeFunction(name: string, source: string, settings?: api.IGPUFunctionSettings): this {
    return this.setNativeFunctions([...this.nativeFunctions, { name, source, settings }]);
  }

  injectNative(source: string): this {
    functionsIn(source); // likewise
    this.injectedNative = source;
    return this;
  }

  /** Destroys every pipeline and kernel. As in gpu.js, that starts on a later turn of the loop. */
  async destroy(): Promise<void> {
    await setTimeout();
    for (const each of [...this.pipelines, ...this.kernels]) void each.destroy();
    await enqueue(() => undefined);
  }
}

/** The result with arrays in place of textures, also in a kernel map's object. */
function readTextures(result: unknown): unknown {
  if (result instanceof Texture) return result.toArray();
  if (Array.isArray(result)) return result.map(readTextures);
  if ((Object(result) as object).constructor !== Object || !result) return result;
  return Object.fromEntries(Object.entries(result).map(([key, item]) => [key, readTextures(item)]));
}
