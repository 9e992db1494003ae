// Kernels and pipelines as the callable objects that programs hold.

import type { Kernel } from './kernel';
import type { Pipeline } from './pipeline';
import { Recording } from './recording';
import type { KernelOutput, KernelVariable, PipelineResult } from './types';

export interface IKernelRunShortcut<Result = KernelOutput> extends Kernel {
  (...values: KernelVariable[]): Result;
  kernel: Kernel;
  exec(...values: KernelVariable[]): Promise<Result>;
}

export type IKernelMapRunShortcut<SubKernels = Record<string, unknown>> = IKernelRunShortcut<
  Record<'result' | keyof SubKernels, KernelOutput>
>;

export interface IPipelineRunShortcut extends Pipeline {
  (...values: KernelVariable[]): Promise<PipelineResult>;
  pipeline: Pipeline;
}

/** Gives a function the members of `target`. A method that returns `target` returns the function. */
function forward(shortcut: object, target: object): void {
  let holder = target;
  for (; holder !== Object.prototype; holder = Object.getPrototypeOf(holder) as object) {
    for (const name of Object.getOwnPropertyNames(holder)) {
      if (Object.hasOwn(shortcut, name) || name === 'constructor' || name === 'call') continue;
      const member = (): unknown => Reflect.get(target, name);
      const method = (...values: unknown[]) => {
        const result: unknown = Reflect.apply(member() as () => unknown, target, values);
        return result === target ? shortcut : result;
      };
      const descriptor =
        typeof member() === 'function'
          ? { value: method, writable: true }
          : { get: member, set: (value: unknown) => Reflect.set(target, name, value) };
      Object.defineProperty(shortcut, name, { ...descriptor, configurable: true });
    }
  }
}

export function kernelShortcut<Result>(kernel: Kernel): IKernelRunShortcut<Result> {
  const shortcut = (...values: unknown[]) =>
    Recording.active ? Recording.active.call(kernel, values) : kernel.run(...values);
  const exec = (...values: unknown[]) => new Promise((resolve) => resolve(shortcut(...values)));
  forward(shortcut, kernel);
  return Object.assign(shortcut, { kernel, exec }) as unknown as IKernelRunShortcut<Result>;
}

export function pipelineShortcut(pipeline: Pipeline): IPipelineRunShortcut {
  const shortcut = (...values: unknown[]) => {
    if (Recording.active) throw new Error('a pipeline cannot be called during orchestration');
    return pipeline.call(values);
  };
  forward(shortcut, pipeline);
  return Object.assign(shortcut, { pipeline }) as unknown as IPipelineRunShortcut;
}
