// Runs a pipeline's function once, with handles for its arguments, and records its kernel calls.

import type { HostArray } from '../engine/addon';
import { sameContents } from '../engine/arrays';
import { NOTHING } from '../translate/value';
import type { Launch } from './choice';
import type { Kernel } from './kernel';
import { NativeKernel } from './native-kernel';
import {
  arrayTypesFor,
  snapshot,
  toOperand,
  type ArrayOperand,
  type KernelOperand,
} from './operands';
import { Texture } from './texture';
import type { Owner, PipelineFunction } from './types';

/** Where a step's argument, or one of the pipeline's results, comes from. */
export type Origin =
  | { from: 'argument'; index: number }
  | { from: 'step'; step: number; result: number }
  | { from: 'literal'; value: KernelOperand };

export interface Step extends Launch {
  kernel: NativeKernel;
  origins: Origin[];
}

/** What the function returned, with an origin in place of each handle. */
export type Returned = Origin | Returned[] | Map<string, Returned>;

export function originsIn(returned: Returned): Origin[] {
  return 'from' in returned ? [returned] : [...returned.values()].flatMap(originsIn);
}

export interface Recorded {
  steps: Step[];
  returned: Returned;
  /** Whether no kernel's settings have changed since the recording ended. */
  isCurrent(): boolean;
}

const SYNCHRONOUS = 'the orchestration function must be synchronous, not async or a generator';
const RETURNS = 'a pipeline must return a handle, or an Array or plain object of handles';

function refuseReading(): never {
  throw new Error('pipeline intermediate results cannot be read during orchestration');
}

function refuseArithmetic(): never {
  throw new Error(
    'pipeline intermediate results cannot be used in arithmetic or conditions during orchestration',
  );
}

function refuseRandom(): never {
  throw new Error(
    'Math.random() is not allowed during pipeline orchestration: the function runs only once, so ' +
      'orchestration must be deterministic',
  );
}

const OPAQUE: ProxyHandler<object> = {
  get: (_, key) =>
    key === Symbol.toPrimitive || key === 'valueOf' || key === 'toString'
      ? refuseArithmetic
      : refuseReading(),
  set: refuseReading,
  has: refuseReading,
  ownKeys: refuseReading,
  getOwnPropertyDescriptor: refuseReading,
};

/** Every handle of every recording. */
const handles = new WeakMap<object, { recording: Recording; origin: Origin }>();

export class Recording {
  /** While there is one, kernel calls go to it. Recording is synchronous, so they are its own. */
  static active: Recording | undefined;

  private readonly steps: Step[] = [];
  /** The latest copy of each captured array, which a loop passes again and again. */
  private readonly copies = new Map<unknown, ArrayOperand>();

  constructor(private readonly owner: Owner) {}

  record(orchestrate: PipelineFunction, constants: object, argumentCount: number): Recorded {
    if (/Async|Generator/.test(orchestrate.constructor.name)) throw new Error(SYNCHRONOUS);
    const given = Array.from({ length: argumentCount }, (_, index) =>
      this.handle({ from: 'argument', index }),
    );
    const { random } = Math;
    Math.random = refuseRandom;
    Recording.active = this;
    try {
      const result = orchestrate.apply({ constants: { ...constants } }, given);
      const { steps } = this;
      const watches = [...new Set(steps.map(({ kernel }) => kernel))].map((kernel) =>
        kernel.watchSettings(),
      );
      const isCurrent = () => watches.every((isUnchanged) => isUnchanged());
      return { steps, returned: this.describe(result, true), isCurrent };
    } finally {
      Recording.active = undefined;
      Math.random = random;
    }
  }

  call(kernel: Kernel, values: unknown[]): unknown {
    if (kernel.gpu !== this.owner || !(kernel instanceof NativeKernel)) {
      throw new Error('pipelines can only call kernels created by the same GPU instance');
    }
    if (kernel.graphical) throw new Error('graphical kernels are not supported inside pipelines');
    if (!kernel.output)
      throw new Error('kernels called inside a pipeline must have a fixed output size');
    const launch = kernel.launch(values.length);
    const origins = kernel.argumentNames.map((name, i): Origin =>
      i < values.length
        ? this.originOf(values[i], `argument "${name}"`)
        : { from: 'literal', value: NOTHING },
    );
    const step = this.steps.push({ ...launch, kernel, origins }) - 1;
    const results = [null, ...(kernel.subKernels ?? [])];
    return kernel.arrange(results.map((_, result) => this.handle({ from: 'step', step, result })));
  }

  private handle(origin: Origin): object {
    const handle = new Proxy({}, OPAQUE);
    handles.set(handle, { recording: this, origin });
    return handle;
  }

  private originOf(value: unknown, name: string): Origin {
    const known = handles.get(value as object);
    if (!known) return { from: 'literal', value: this.capture(value, name) };
    if (known.recording === this) return known.origin;
    throw new Error(
      'this handle belongs to a different trace; a handle lasts only as long as its own',
    );
  }

  private capture(value: unknown, name: string): KernelOperand {
    const operand = toOperand(value, name, arrayTypesFor(this.owner.mode));
    if (typeof operand !== 'object' || operand.kind !== 'array') return operand;
    const { contents } = operand;
    const key = value instanceof Texture ? contents : value;
    const earlier = this.copies.get(key);
    if (
      earlier &&
      !operand.rowLengths &&
      !earlier.rowLengths &&
      ('handle' in contents || sameContents(contents, earlier.contents as HostArray))
    ) {
      return earlier;
    }
    const copy = snapshot(operand) as ArrayOperand;
    this.copies.set(key, copy);
    return copy;
  }

  private describe(value: unknown, isWhole: boolean): Returned {
    if (handles.has(value as object)) return this.originOf(value, 'the result');
    const isPlain = [Object.prototype, null].includes(
      Object.getPrototypeOf(Object(value)) as object | null,
    );
    if (Array.isArray(value)) return value.map((item) => this.describe(item, false));
    if (value && isPlain && Object.keys(value).length > 0) {
      return new Map(Object.entries(value).map(([key, item]) => [key, this.describe(item, false)]));
    }
    if (value instanceof Promise) throw new Error(SYNCHRONOUS);
    const literal = this.capture(value, 'the result');
    if (isWhole || (typeof literal === 'object' && literal.kind === 'unusable'))
      throw new Error(RETURNS);
    return { from: 'literal', value: literal };
  }
}
