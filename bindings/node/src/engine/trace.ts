// Kernel calls on their way to becoming one plan. Its values are known by number.

import { addon, ARRAY_TYPES, type Handle, type HostArray, type Shaped } from './addon';
import type { Executable } from './executable';

export type TracedScalarType = 'f32' | 'f64' | 'i32' | 'bool';

export class Trace {
  private readonly handle = addon.createTrace();
  private readonly scalars = new Map<string, number>();
  private parameterCount = 0;
  private resultCount = 0;

  /** The program whose one plan is what `record` adds to the trace. */
  static record(record: (trace: Trace) => void): Handle<'program'> {
    const trace = new Trace();
    try {
      record(trace);
      // A plan must have a result.
      if (trace.resultCount === 0) trace.result(trace.scalar('i32', 0));
      return addon.finishTrace(trace.handle);
    } finally {
      addon.free(trace.handle);
    }
  }

  parameter({ type, shape }: Shaped): number {
    return addon.traceParameter(this.handle, `input${++this.parameterCount}`, type, shape.length);
  }

  constant(array: HostArray): number {
    return addon.traceConstant(this.handle, array);
  }

  scalar(type: TracedScalarType, value: number): number {
    const key = `${type} ${Object.is(value, -0) ? '-0' : value}`;
    const traced =
      this.scalars.get(key) ??
      this.constant({ type, shape: [], data: new ARRAY_TYPES[type]([value]) });
    this.scalars.set(key, traced);
    return traced;
  }

  call({ program, plan }: Executable, values: number[], resultCount: number): number[] {
    return addon.traceCall(this.handle, program, plan, values, resultCount);
  }

  result(value: number): void {
    addon.traceResult(this.handle, `result${++this.resultCount}`, value);
  }
}
