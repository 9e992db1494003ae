// The functions that a program adds to its kernels, in the many forms that gpu.js accepts.

import { runInThisContext } from 'node:vm';
import { FunctionSource } from '../translate/source';
import type { UserFunction } from '../translate/value';
import type { GPUFunction, IGPUFunctionSettings, ITypesList, KernelFunction } from './types';

export interface AddedFunction {
  name: string;
  source: string;
  argumentTypes: (string | undefined)[];
  returnType: string | null;
}

/** The name in a function's text, if it has one. */
export function nameIn(source: string): string | undefined {
  return /^\s*function\s+([^\s(]+)/.exec(source)?.[1];
}

/** Puts types given by parameter name into the parameters' order. */
export function typesInOrder(types: ITypesList, names: string[]): (string | undefined)[] {
  if (Array.isArray(types)) return [...types];
  const keys = Object.keys(types);
  if (keys.length > 0 && names.length > 0 && !keys.some((key) => names.includes(key))) {
    throw new Error(
      `argumentTypes keys [${keys.join(', ')}] match none of the function's parameters ` +
        `[${names.join(', ')}], which a minifier may have renamed. Use the array form instead.`,
    );
  }
  return names.map((name) => types[name]);
}

export function toAddedFunction(
  given: GPUFunction,
  settings: IGPUFunctionSettings = {},
): AddedFunction {
  if (typeof given === 'object') {
    if (!(given.source as unknown)) throw new Error('function not properly defined');
    return toAddedFunction(given.source, { ...given, ...given.settings });
  }
  const source = String(given);
  const name = settings.name ?? nameIn(source) ?? (typeof given === 'function' ? given.name : '');
  if (!name) throw new Error('an added function needs a name: give it one, or pass { name }');
  const { argumentTypes = [], returnType = null } = settings;
  const names = Array.isArray(argumentTypes) ? [] : new FunctionSource(source, name).parameterNames;
  return { name, source, argumentTypes: typesInOrder(argumentTypes, names), returnType };
}

export function toUserFunction(
  added: Pick<AddedFunction, 'name' | 'source'> & Partial<AddedFunction>,
): UserFunction {
  const source = new FunctionSource(added.source, `function ${added.name}`);
  const { argumentTypes, returnType } = added;
  return { kind: 'function', source, node: source.node, argumentTypes, returnType };
}

/** The function with this text, in the global scope. */
export function evaluate(source: string): KernelFunction {
  return runInThisContext(`(${source})`) as KernelFunction;
}

/** The same function under another name, so that a kernel map can hold it twice. */
export function alias<T extends KernelFunction>(name: string, original: T): T {
  const text = String(original);
  return evaluate(`function ${name}${text.slice(text.indexOf('('))}`) as T;
}
