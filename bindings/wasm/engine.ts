// A worker's instance of the module. standalone/wasm/host.h and calls.c have the other side.

import type { Report } from './interface.d.mts';
import { createMemory } from './memory';
import type { Dense, Failure, Post, Request, Shared } from './messages';

const MOST_AXES = 8;

interface Exports {
  __stack_pointer: WebAssembly.Global;
  __wasm_call_ctors(): void;
  runThread(thread: number): void;
  begin(plan: number): number;
  setNumber(parameter: number, value: number): number;
  shape(): number;
  allocate(bytes: number): number;
  setArray(parameter: number, rank: number, data: number): number;
  execute(): number;
  end(): void;
}

class Engine {
  readonly exports: Exports;
  private results: Dense[] = [];
  private report?: Report;
  private failure?: Failure;

  constructor(
    private readonly shared: Shared,
    private readonly post: Post,
    threads = 1,
  ) {
    // The C library asks for files that the executor never uses.
    const NO_SUCH_DESCRIPTOR = 8;
    const { exports } = new WebAssembly.Instance(shared.module, {
      env: { memory: shared.memory },
      host: { ...this.imports(), threads: () => threads },
      wasi_snapshot_preview1: new Proxy({}, { get: () => () => NO_SUCH_DESCRIPTOR }),
    });
    this.exports = exports as unknown as Exports;
  }

  run(plan: number, operands: (number | Dense)[]): void {
    const { exports } = this;
    this.failure = undefined as Failure | undefined;
    if (exports.begin(plan) && operands.every((operand, i) => this.set(i, operand))) {
      exports.execute();
    }
    exports.end();
    const { failure, report } = this;
    const results = this.results.splice(0);
    const buffers = results.map(({ bytes }) => bytes.buffer);
    this.post(
      failure ? { kind: 'failed', failure } : { kind: 'done', results, report },
      failure ? [] : buffers,
    );
  }

  /** Any call may grow the memory, and so replace this. */
  private get buffer(): ArrayBuffer {
    return this.shared.memory.buffer;
  }

  private set(parameter: number, operand: number | Dense): number {
    if (typeof operand === 'number') return this.exports.setNumber(parameter, operand);
    const { shape, bytes } = operand;
    const data = this.exports.allocate(bytes.length);
    if (!data) return 0;
    new Uint8Array(this.buffer).set(bytes, data);
    const extents = shape.slice(0, MOST_AXES).map((extent) => BigInt(Math.trunc(extent)));
    new BigInt64Array(this.buffer, this.exports.shape()).set(extents);
    return this.exports.setArray(parameter, shape.length, data);
  }

  private text(address: number): string {
    const rest = new Uint8Array(this.buffer, address);
    return new TextDecoder().decode(rest.slice(0, rest.indexOf(0)));
  }

  private imports() {
    return {
      milliseconds: () => performance.now(),
      startThread: (thread: number, stackTop: number) =>
        this.post({ kind: 'help', ...this.shared, thread, stackTop }),
      print: (line: number) => this.post({ kind: 'print', line: this.text(line) }),
      fail: (status: number, message: number, line: number, column: number) => {
        const place = line > 0 ? { line, column } : {};
        this.failure = { message: this.text(message), status: this.text(status), ...place };
      },
      result: (rank: number, shape: number, data: number, bytes: number) => {
        this.results.push({
          shape: Array.from(new BigInt64Array(this.buffer, shape, rank), Number),
          bytes: new Uint8Array(this.buffer, data, bytes).slice(),
        });
      },
      report: (executor: number, reason: number, schedule: number, ...figures: number[]) => {
        const [threads, runMs, steps, cells, peakBytes] = figures;
        this.report = {
          backend: 'cpu',
          executor: this.text(executor),
          fallbackReason: reason ? this.text(reason) : null,
          device: 'WebAssembly',
          ...{ threads, compileMs: 0, runMs, steps, cells, peakBytes, resumed: false },
          schedule: this.text(schedule),
        };
      },
    };
  }
}

/** What one worker does with its requests. */
export function createServer(post: Post): (request: Request) => void {
  let engine: Engine | undefined;
  return (request) => {
    if (request.kind === 'start') {
      const shared = { module: request.module, memory: createMemory(request.isShared) };
      engine = new Engine(shared, post, request.threads);
      engine.exports.__wasm_call_ctors();
      post({ kind: 'done', results: [] });
    } else if (request.kind === 'run') {
      engine?.run(request.plan, request.operands);
    } else {
      const { exports } = new Engine(request, post);
      exports.__stack_pointer.value = request.stackTop;
      exports.runThread(request.thread);
    }
  };
}
