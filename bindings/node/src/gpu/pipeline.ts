// createPipeline(): many kernel calls, recorded once and run as one launch.

import type { Report } from '../engine/addon';
import { enqueue } from '../engine/executable';
import { arrayTypesFor, toOperand } from './operands';
import { outlineOf, type Outline } from './outline';
import { Plan } from './plan';
import { Recording, type Recorded } from './recording';
import type { IPipelineSettings, Owner, PipelineFunction, PipelineResult } from './types';

export class Pipeline {
  constants: object;
  /** How the last call went, in the engine's words. */
  report: Report | null = null;
  private recorded?: Recorded;
  private outline?: Outline;
  private lowered?: Plan;
  private readonly destruction = new AbortController();

  constructor(
    private readonly gpu: Owner,
    private readonly orchestrate: PipelineFunction,
    private readonly settings: IPipelineSettings = {},
  ) {
    this.constants = { ...settings.constants };
  }

  /** The recorded steps; null until a call records them. */
  get plan(): Outline | null {
    return this.recorded ? (this.outline ??= outlineOf(this.recorded)) : null;
  }

  get destroyed(): boolean {
    return this.destruction.signal.aborted;
  }

  /** What ran the last call: 'native' or 'webgpu'. */
  get backend(): string | null {
    if (!this.report) return null;
    return this.report.backend === 'webgpu' ? 'webgpu' : 'native';
  }

  /** 'fused-threaded', 'fused-sync' or 'fused-encoder'; before any call, gpu.js's 'generic'. */
  get executorKind(): string {
    return this.report?.executor ?? 'generic';
  }

  get fallbackReason(): string | null {
    return this.report?.fallbackReason ?? null;
  }

  /** Everything up to the run happens at once, so the arguments are sampled at the call. */
  async call(given: ArrayLike<unknown>): Promise<PipelineResult> {
    const { gpu, orchestrate } = this;
    const { signal } = this.destruction;
    signal.throwIfAborted();
    const backend = gpu.mode === 'webgpu' ? 'webgpu' : 'cpu';
    const values = Array.from(given, (value, i) =>
      toOperand(value, `the pipeline's argument ${i + 1}`, arrayTypesFor(gpu.mode)),
    );
    const count = Math.max(orchestrate.length, values.length);
    if (this.recorded?.isCurrent() === false) this.forget();
    this.recorded ??= new Recording(gpu).record(orchestrate, this.constants, count);
    if (!this.lowered?.accepts(values)) {
      this.discardLowered();
      const threads = this.settings.threads === false ? 1 : 0;
      this.lowered = new Plan(this.recorded, values, { backend, threads });
    }
    const { lowered } = this;
    const keepReport = () => (this.report = lowered.executable.report);
    return lowered.start(values, signal, keepReport) as Promise<PipelineResult>;
  }

  /** The next call records the function again. */
  setConstants(constants?: object): this {
    this.constants = { ...constants };
    this.forget();
    return this;
  }

  /** Calls that have not ended are rejected. */
  destroy(): Promise<void> {
    const index = this.gpu.pipelines.indexOf(this);
    if (index >= 0) this.gpu.pipelines.splice(index, 1);
    this.destruction.abort(new Error('pipeline has been destroyed'));
    this.forget();
    return enqueue(() => undefined);
  }

  private forget(): void {
    this.recorded = this.outline = undefined;
    this.discardLowered();
  }

  private discardLowered(): void {
    this.lowered?.executable.free(true);
    this.lowered = undefined;
  }
}
