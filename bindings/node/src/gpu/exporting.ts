// kernel.toString(): a kernel as the text of a function that makes it again.

import { isList } from '../engine/arrays';
import type { IKernelJSON, Owner } from './types';

/** Text run by `new Function` has no `require`, so it finds the GPU class under this global symbol. */
export const GPU_KEY = 'lockstep.GPU';

/** JSON has no way to write NaN, the infinities or -0. */
function sourceOf(value: unknown): string {
  if (typeof value === 'number' || typeof value === 'boolean') {
    return Object.is(value, -0) ? '-0' : String(value);
  }
  return isList(value) ? `[${Array.from(value, sourceOf).join(', ')}]` : 'undefined';
}

/** As in gpu.js, numbers, Booleans and small arrays are written in, and the caller gives the rest. */
function fixedConstants({ constants, constantTypes }: IKernelJSON['settings']): string[] {
  const isFixed = ([name, value]: [string, unknown]) =>
    /^(number|boolean)$/.test(typeof value) ||
    /^(Array|Matrix)\(\d\)$/.test(constantTypes?.[name] ?? '');
  return Object.entries(constants ?? {})
    .filter(isFixed)
    .map(([name, value]) => `${JSON.stringify(name)}: ${sourceOf(value)}`);
}

export function exportKernel({ source, settings }: IKernelJSON, gpu: Owner | null): string {
  const constants = ['...given?.constants', ...fixedConstants(settings)].join(', ');
  const gpuSettings = { mode: gpu?.mode, math: gpu?.strict ? 'strict' : 'fast' };
  return `function (given) {
  const GPU = globalThis[Symbol.for('${GPU_KEY}')] ?? require('lockstep').GPU;
  const json = ${JSON.stringify({ source, settings: { ...settings, constants: null } })};
  return new GPU(${JSON.stringify(gpuSettings)}).createKernel(json, { constants: { ${constants} } });
}`;
}
