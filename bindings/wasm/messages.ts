// What the page's thread and its workers say to each other.

import type { Report } from './interface.d.mts';

export interface Dense {
  shape: number[];
  bytes: Uint8Array<ArrayBuffer>;
}

/** The module, and the memory that all its threads share. */
export interface Shared {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
}

export interface Thread {
  thread: number;
  stackTop: number;
}

export interface Failure {
  message: string;
  status: string;
  line?: number;
  column?: number;
}

export type Request =
  | { kind: 'start'; module: WebAssembly.Module; isShared: boolean; threads: number }
  | { kind: 'run'; plan: number; operands: (number | Dense)[] }
  | ({ kind: 'help' } & Shared & Thread);

export type Reply =
  | { kind: 'done'; results: Dense[]; report?: Report }
  | { kind: 'failed'; failure: Failure }
  | { kind: 'print'; line: string }
  | ({ kind: 'help' } & Shared & Thread);

export type Post = (reply: Reply, transfer?: ArrayBuffer[]) => void;
