// The types of gpu.js's API, under gpu.js's names.

import type { Deferral } from '../defer/deferral';
import type { Input } from './input';
import type { Texture } from './texture';

export type GPUMode = 'gpu' | 'cpu' | 'dev' | 'async' | 'native';
export type GPUInternalMode = 'webgl' | 'webgl2' | 'headlessgl' | 'webgpu' | 'webasm';
export type Precision = 'single' | 'unsigned';
export type Tactic = 'speed' | 'balanced' | 'precision';

export interface IKernelXYZ {
  x: number;
  y: number;
  z: number;
}

export type OutputSize = ArrayLike<number> | { x: number; y?: number; z?: number };
export type NumberArray = ArrayLike<number> | NumberArray[];
export type KernelVariable = boolean | number | Input | KernelOutput;
export type KernelOutput = undefined | NumberArray | Texture;
export type IConstants = Record<string, KernelVariable>;
export type IConstantsThis = Record<string, number | boolean | NumberArray>;
export type IMappedKernelResult = { result: KernelOutput } & Record<string, KernelOutput>;

export interface IKernelFunctionThis<Constants = IConstantsThis> {
  output: IKernelXYZ;
  thread: IKernelXYZ;
  constants: Constants;
  color(r: number, g?: number, b?: number, a?: number): void;
}

/* eslint-disable @typescript-eslint/no-explicit-any -- a kernel's types come from its first call */
export type KernelFunction<Arguments extends unknown[] = any[], Constants = any> = (
  this: IKernelFunctionThis<Constants>,
  ...values: Arguments
) => unknown;

/** It gets handles, which only kernels accept, and returns one, or an array or object of them. */
export type PipelineFunction = (this: { constants: any }, ...handles: any[]) => unknown;
/* eslint-enable @typescript-eslint/no-explicit-any */

export type PipelineResult = KernelOutput | KernelOutput[] | Record<string, KernelOutput>;

/** Type names such as 'Number', 'Integer' and 'Array(2)', by position or by parameter. */
export type ITypesList = (string | undefined)[] | Record<string, string>;

export interface IGPUFunctionSettings {
  name?: string;
  argumentTypes?: ITypesList;
  returnType?: string | null;
}

export interface IGPUFunction extends IGPUFunctionSettings {
  source: KernelFunction | string;
  settings?: IGPUFunctionSettings;
}

export interface IGPUNativeFunction extends IGPUFunction {
  name: string;
  source: string;
}

export type GPUFunction = KernelFunction | string | IGPUFunction;

export interface ISubKernel {
  name: string;
  source: string;
  property: string | number;
}

export interface IGPUSettings {
  mode?: GPUMode | GPUInternalMode;
  functions?: GPUFunction[];
  /** 'strict' rounds after every operation, as gpu.js's webasm mode does. */
  math?: 'fast' | 'strict';
  canvas?: unknown;
  context?: unknown;
  nativeFunctions?: IGPUNativeFunction[];
}

export interface IGPUKernelSettings {
  output?: OutputSize | null;
  constants?: object | null;
  constantTypes?: Record<string, string> | null;
  argumentTypes?: ITypesList | null;
  returnType?: string | null;
  functions?: GPUFunction[] | Record<string, GPUFunction> | null;
  subKernels?: ISubKernel[] | null;
  pipeline?: boolean;
  immutable?: boolean;
  graphical?: boolean;
  asyncMode?: boolean;
  dynamicOutput?: boolean;
  dynamicArguments?: boolean;
  loopMaxIterations?: number;
  randomSeed?: number | null;
  poolSize?: number | null;
  debug?: boolean;
  precision?: Precision | null;
  tactic?: Tactic | null;
  strictIntegers?: boolean;
  optimizeFloatMemory?: boolean | null;
  fixIntegerDivisionAccuracy?: boolean | null;
  useLegacyEncoder?: boolean;
  canvas?: unknown;
  context?: unknown;
  nativeFunctions?: IGPUNativeFunction[] | null;
  injectedNative?: string | null;
}

export interface IKernelJSON {
  source: string;
  settings: IGPUKernelSettings & { argumentNames?: string[] };
}

export interface IPipelineSettings {
  constants?: object;
  /** false keeps the plan on one thread. */
  threads?: boolean;
}

/** What kernels and pipelines need of the GPU that made them. */
export interface Owner {
  readonly mode: string;
  readonly strict: boolean;
  readonly kernels: unknown[];
  readonly pipelines: unknown[];
  readonly deferral: Deferral;
}

export type GPUVariableType = string;
export type GPUTextureType = string;
export type IGPUArgumentTypes = Record<string, GPUVariableType>;
export type IArgumentTypes = IGPUArgumentTypes;
export type IKernelValueTypes = IGPUArgumentTypes;
export type ISubKernelObject = Record<string, KernelFunction>;
export type ISubKernelArray = KernelFunction[];
export type ISubKernelsResults = Record<string, KernelOutput>;
export type IFunctionSettings = IGPUFunctionSettings;
export type IPipelineHandle = object;
export type OutputDimensions = [number] | [number, number] | [number, number, number] | Int32Array;
export type Pixel = Record<'r' | 'g' | 'b' | 'a', number>;
export type ThreadFunctionResult = number | boolean | NumberArray | Pixel;
export type IKernelSettings = IGPUKernelSettings;
export type ThreadKernelVariable = boolean | number | NumberArray;
export type ThreadFunction = KernelFunction;
export type TextureArrayOutput = NumberArray;
