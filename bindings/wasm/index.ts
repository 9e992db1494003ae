// An exported module's own code. It converts values as the Node.js package does, with that code.

import { ARRAY_TYPES, PARTS } from '../node/src/engine/types';
import type { HostArray, PlanSignature, Port, Scalar, ScalarType } from '../node/src/engine/types';
import { findPlan, fromScalar, toOperands, toResult } from '../node/src/program-values';
import type { ProgramArgument, ProgramResult } from '../node/src/program-values';
import type { LoadOptions, Program, Report } from './interface.d.mts';
import { sharingObstacle, unshare } from './memory';
import type { Dense } from './messages';
import { findPlatform, serveAsWorker } from './platform';
import { Workers } from './workers';

type Values = Record<string, ProgramArgument>;
type Results = Record<string, ProgramResult>;
type AnyProgram = Program<Record<string, { values: Values; results: Results }>>;
type ExportedPort = Port & { defaultBytes?: number[] };

/** export/script.c writes this. */
declare const EXPORTED: {
  wasm: URL;
  plans: { name: string; parameters: ExportedPort[]; results: Port[] }[];
};

/** The longest that a timer can wait. */
const MOST_MILLISECONDS = 2 ** 31 - 1;

function scalarIn(type: ScalarType, buffer: ArrayBuffer): Scalar {
  const [first, second] = new ARRAY_TYPES[type](buffer);
  return PARTS[type] ? [Number(first), Number(second)] : type === 'bool' ? first !== 0 : first;
}

function toPort({ defaultBytes, ...port }: ExportedPort): Port {
  if (!defaultBytes) return port;
  const value = scalarIn(port.type, Uint8Array.from(defaultBytes).buffer);
  return { ...port, default: fromScalar(port.type, value) };
}

/** A copy, which the worker is then given. */
function sample(operand: number | boolean | HostArray): number | Dense {
  if (typeof operand !== 'object') return Number(operand);
  const { buffer, byteOffset, byteLength } = operand.data;
  return { shape: operand.shape, bytes: new Uint8Array(buffer, byteOffset, byteLength).slice() };
}

function fromDense(port: Port, { shape, bytes: { buffer } }: Dense): ProgramResult {
  const { type, rank } = port;
  return toResult(
    port,
    rank ? { type, shape, data: new ARRAY_TYPES[type](buffer) } : scalarIn(type, buffer),
  );
}

class ExportedProgram implements AnyProgram {
  readonly plans: PlanSignature[] = EXPORTED.plans.map(({ name, parameters, results }) => ({
    name,
    parameters: parameters.map(toPort),
    results: results.map(toPort),
  }));
  report: Report | null = null;
  private queue: Promise<unknown> = Promise.resolve();
  private isDestroyed = false;

  constructor(
    private readonly workers: Workers,
    private readonly timeout: number,
    private readonly whyOneThread: string | null,
  ) {}

  async runAsync(
    name: string,
    values: Values = {},
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<Results> {
    if (this.isDestroyed) throw new Error('the program has been destroyed');
    const plan = findPlan(this.plans, name);
    const operands = toOperands(plan, values).map(sample);
    return this.enqueue(async () => {
      await this.workers.ready();
      signal?.throwIfAborted();
      const { results, report } = await this.execute(plan, operands, signal);
      const reasons = [this.whyOneThread, report?.fallbackReason].filter(Boolean);
      this.report = report ? { ...report, fallbackReason: reasons.join('; ') || null } : null;
      return Object.fromEntries(
        plan.results.map((port, i) => [port.name, fromDense(port, results[i])]),
      );
    });
  }

  destroy(): Promise<void> {
    this.isDestroyed = true;
    return this.enqueue(() => this.workers.end());
  }

  private enqueue<T>(task: () => Promise<T>): Promise<T> {
    const done = this.queue.then(task);
    this.queue = Promise.allSettled([done]).then(() => undefined);
    return done;
  }

  private async execute(plan: PlanSignature, operands: (number | Dense)[], signal?: AbortSignal) {
    const abort = () => void this.workers.end(signal?.reason);
    const timeOut = () => {
      const error = new Error(`the run timed out after ${this.timeout} seconds`);
      void this.workers.end(Object.assign(error, { status: 'timed out' }));
    };
    const milliseconds = Math.min(1000 * this.timeout, MOST_MILLISECONDS);
    const timer = this.timeout ? setTimeout(timeOut, milliseconds) : undefined;
    signal?.addEventListener('abort', abort);
    try {
      const buffers = operands.flatMap((each) =>
        typeof each === 'object' ? each.bytes.buffer : [],
      );
      return await this.workers.ask(
        { kind: 'run', plan: this.plans.indexOf(plan), operands },
        buffers,
      );
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }
}

export default async function load(options: LoadOptions = {}): Promise<AnyProgram> {
  const { threads = 0, timeout = 0, onPrint = console.error } = options;
  if (!Number.isInteger(threads) || threads < 0)
    throw new TypeError('threads must be a whole number');
  if (!(timeout >= 0)) throw new TypeError('timeout must be a number of seconds');
  if (typeof onPrint !== 'function') throw new TypeError('onPrint must be a function');

  const platform = await findPlatform();
  const bytes = await platform.read(EXPORTED.wasm);
  const obstacle = sharingObstacle();
  if (obstacle) unshare(bytes);
  const module = await WebAssembly.compile(bytes);
  const count = obstacle ? 1 : Math.min(threads || Infinity, platform.cores);
  const start = { kind: 'start', module, isShared: !obstacle, threads: count } as const;
  const workers = new Workers(platform.startWorker, start, onPrint);
  await workers.ready();
  return new ExportedProgram(workers, timeout, obstacle);
}

void serveAsWorker();
