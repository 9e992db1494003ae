// All that differs between Node.js and a browser. Workers run this same module.

import type { MessagePort as NodePort } from 'node:worker_threads';
import { createServer } from './engine';
import type { Reply, Request } from './messages';

const WORKER_NAME = 'lockstep';
const IS_NODE = typeof process === 'object' && 'node' in process.versions;

export interface WorkerHandle {
  post(request: Request, transfer?: ArrayBuffer[]): void;
  /** Whether it keeps a Node.js process alive. */
  setBusy(isBusy: boolean): void;
  end(): unknown;
}

export type StartWorker = (
  onReply: (reply: Reply) => void,
  onCrash: (error: Error) => void,
) => WorkerHandle;

export interface Platform {
  cores: number;
  read(url: URL): Promise<Uint8Array<ArrayBuffer>>;
  startWorker: StartWorker;
}

/** By a name that is not a literal, so that bundlers for browsers leave it alone. */
function nodeModule<Module>(name: string): Promise<Module> {
  return import(`node:${name}`) as Promise<Module>;
}

const nodeWorkers = () => nodeModule<typeof import('node:worker_threads')>('worker_threads');

function onThisThread(onReply: (reply: Reply) => void): WorkerHandle {
  return { post: createServer(onReply), setBusy: () => undefined, end: () => undefined };
}

async function nodePlatform(): Promise<Platform> {
  const { Worker } = await nodeWorkers();
  const { readFile } = await nodeModule<typeof import('node:fs/promises')>('fs/promises');
  return {
    cores: (await nodeModule<typeof import('node:os')>('os')).availableParallelism(),
    read: async (url) => new Uint8Array(await readFile(url)),
    startWorker(onReply, onCrash) {
      // Node.js's workers themselves need shared memory.
      if (typeof SharedArrayBuffer !== 'function') return onThisThread(onReply);
      // The process's own options, such as --input-type, may be invalid for a file.
      const worker = new Worker(new URL(import.meta.url), {
        workerData: [WORKER_NAME, import.meta.url].join(),
        execArgv: [],
      });
      worker.on('message', onReply).on('error', onCrash).unref();
      return {
        post: (request, transfer) => worker.postMessage(request, transfer),
        setBusy: (isBusy) => (isBusy ? worker.ref() : worker.unref()),
        end: () => worker.terminate(),
      };
    },
  };
}

function browserPlatform(): Platform {
  return {
    cores: navigator.hardwareConcurrency,
    async read(url) {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`cannot fetch ${url.href}: status ${response.status}`);
      return new Uint8Array(await response.arrayBuffer());
    },
    startWorker(onReply, onCrash) {
      const worker = new Worker(import.meta.url, { type: 'module', name: WORKER_NAME });
      worker.onmessage = ({ data }: MessageEvent<Reply>) => onReply(data);
      worker.onerror = (event) => {
        event.preventDefault();
        onCrash(new Error(event.message || `cannot start a worker from ${import.meta.url}`));
      };
      return {
        post: (request, transfer = []) => worker.postMessage(request, transfer),
        setBusy: () => undefined,
        end: () => worker.terminate(),
      };
    },
  };
}

export async function findPlatform(): Promise<Platform> {
  return IS_NODE ? nodePlatform() : browserPlatform();
}

/** Takes requests, if this is one of the module's own workers. */
export async function serveAsWorker(): Promise<void> {
  if (IS_NODE) {
    const { parentPort, workerData } = (await nodeWorkers()) as {
      parentPort: NodePort;
      workerData: unknown;
    };
    if (workerData !== [WORKER_NAME, import.meta.url].join()) return;
    parentPort.on(
      'message',
      createServer((reply, transfer) => parentPort.postMessage(reply, transfer)),
    );
  } else if (!('document' in globalThis) && self.name === WORKER_NAME) {
    const serve = createServer((reply, transfer = []) => self.postMessage(reply, { transfer }));
    self.onmessage = ({ data }: MessageEvent<Request>) => serve(data);
  }
}
