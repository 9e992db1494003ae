// The workers of one program: the first walks its plans, and asks for the others as it needs them.

import type { Reply, Request } from './messages';
import type { StartWorker, WorkerHandle } from './platform';

type Done = Extract<Reply, { kind: 'done' }>;

export class Workers {
  private all: WorkerHandle[] = [];
  private waiting?: { resolve: (done: Done) => void; reject: (reason: unknown) => void };

  constructor(
    private readonly startWorker: StartWorker,
    private readonly start: Extract<Request, { kind: 'start' }>,
    private readonly onPrint: (line: string) => void,
  ) {}

  /** Starts the first, unless it is there. */
  async ready(): Promise<void> {
    if (this.all.length > 0) return;
    this.add();
    await this.ask(this.start);
  }

  /** One request at a time. */
  async ask(request: Request, transfer?: ArrayBuffer[]): Promise<Done> {
    const [first] = this.all;
    first.setBusy(true);
    try {
      return await new Promise<Done>((resolve, reject) => {
        this.waiting = { resolve, reject };
        first.post(request, transfer);
      });
    } finally {
      first.setBusy(false);
    }
  }

  /** Ends them wherever they are, which is the one way to stop a run without shared memory. */
  async end(reason?: unknown): Promise<void> {
    const ended = this.all.map((worker) => worker.end());
    this.all = [];
    this.waiting?.reject(reason);
    await Promise.all(ended);
  }

  private add(): WorkerHandle {
    const { all } = this;
    const worker = this.startWorker(
      (reply) => all === this.all && this.take(reply),
      (error) => all === this.all && void this.end(error),
    );
    all.push(worker);
    return worker;
  }

  private take(reply: Reply): void {
    try {
      if (reply.kind === 'done') {
        this.waiting?.resolve(reply);
      } else if (reply.kind === 'failed') {
        const { message, ...details } = reply.failure;
        this.waiting?.reject(Object.assign(new Error(message), details));
      } else if (reply.kind === 'print') {
        this.onPrint(reply.line);
      } else {
        this.add().post(reply);
      }
    } catch (error) {
      void this.end(error);
    }
  }
}
