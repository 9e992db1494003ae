// Lockstep for Node.js: gpu.js's API on native code, and programs in the Lockstep language.

import { addon } from './engine/addon';
import { GPU_KEY } from './gpu/exporting';
import { GPU } from './gpu/gpu';

Reflect.set(globalThis, Symbol.for(GPU_KEY), GPU);

export { GPU };
export { alias } from './gpu/functions';
export { Input, input } from './gpu/input';
export { Texture } from './gpu/texture';
export { utils } from './gpu/utils';
export { Kernel } from './gpu/kernel';
export {
  NativeKernel,
  NativeKernel as CPUKernel,
  NativeKernel as WebAssemblyKernel,
  WebGPUKernel,
} from './gpu/native-kernel';
export { GLKernel, HeadlessGLKernel, WebGL2Kernel, WebGLKernel } from './gpu/gl-kernels';
export { TranslationError } from './translate/source';
export { compile, load, Program } from './program';

export type * from './gpu/types';
export type { Pipeline as IPipeline } from './gpu/pipeline';
export type {
  IKernelMapRunShortcut,
  IKernelRunShortcut,
  IKernelRunShortcut as IKernelRunShortcutBase,
  IPipelineRunShortcut,
} from './gpu/shortcuts';
export type { CompileOptions, ProgramResults } from './program';
export type { ProgramArgument } from './program-values';
export type { PlanSignature, Port, Report } from './engine/addon';

/** The bytes of native memory that this thread's textures, kernels and plans hold. */
export function nativeMemory(): number {
  return addon.heldBytes();
}
