// `pipeline.plan`: the recorded steps, in gpu.js's terms. The engine does not run from this.

import type { Kernel } from './kernel';
import { originsIn, type Origin, type Recorded, type Returned } from './recording';

export type Binding =
  | { source: 'pipelineArg'; index: number }
  | { source: 'step'; step: number }
  | { source: 'literal'; value: unknown };

export interface Outline {
  /** `kernel` is a position in `kernels`, and `outputBuffer` one in `buffers`. */
  steps: { kernel: number; argBindings: Binding[]; output: number[]; outputBuffer: number }[];
  /** What the steps need if they run one at a time. Fused steps need fewer. */
  buffers: { output: number[] }[];
  kernels: { kernel: Kernel }[];
  results: {
    kind: 'single' | 'array' | 'object';
    entries: { key?: number | string; binding: Binding }[];
  };
}

function bindingOf(origin: Origin): Binding {
  if (origin.from === 'argument') return { source: 'pipelineArg', index: origin.index };
  if (origin.from === 'step') return { source: 'step', step: origin.step };
  return { source: 'literal', value: origin.value };
}

function resultsOf(returned: Returned): Outline['results'] {
  if ('from' in returned) return { kind: 'single', entries: [{ binding: bindingOf(returned) }] };
  const entries = [...returned.entries()].flatMap(([key, item]) =>
    originsIn(item).map((origin) => ({ key, binding: bindingOf(origin) })),
  );
  return { kind: Array.isArray(returned) ? 'array' : 'object', entries };
}

/** For each step, the last that needs its result. The caller comes after every step. */
function lastUses({ steps, returned }: Recorded): number[] {
  const uses = steps.map((_, step) => step);
  [...steps.map(({ origins }) => origins), originsIn(returned)].forEach((origins, reader) => {
    for (const origin of origins) if (origin.from === 'step') uses[origin.step] = reader;
  });
  return uses;
}

export function outlineOf(recorded: Recorded): Outline {
  const kernels = [...new Set(recorded.steps.map(({ kernel }) => kernel))];
  const uses = lastUses(recorded);
  const pool: { output: number[]; busyUntil: number }[] = [];
  const steps = recorded.steps.map(({ kernel, origins, output }, step) => {
    const free = pool.findIndex(
      (buffer) => buffer.busyUntil < step && buffer.output.join() === output.join(),
    );
    const outputBuffer = free < 0 ? pool.length : free;
    pool[outputBuffer] = { output, busyUntil: uses[step] };
    const argBindings = origins.map(bindingOf);
    return { kernel: kernels.indexOf(kernel), argBindings, output: [...output], outputBuffer };
  });
  return {
    steps,
    buffers: pool.map(({ output }) => ({ output: [...output] })),
    kernels: kernels.map((kernel) => ({ kernel })),
    results: resultsOf(recorded.returned),
  };
}
