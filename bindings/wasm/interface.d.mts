// The types of a program that Lockstep has exported as WebAssembly.

type Complex = [real: number, imaginary: number];

/** How a scalar result of each type comes back. */
export interface Scalars extends Record<
  'f16' | 'f32' | 'f64' | 'i8' | 'i16' | 'i32' | 'u8' | 'u16' | 'u32',
  number
> {
  i64: bigint;
  u64: bigint;
  bool: boolean;
  c64: Complex;
  c128: Complex;
}

/** An array result's innermost rows, which are adjacent views of one buffer. */
export interface Rows {
  f16: Float32Array;
  f32: Float32Array;
  f64: Float64Array;
  i8: Int8Array;
  i16: Int16Array;
  i32: Int32Array;
  i64: BigInt64Array;
  u8: Uint8Array;
  u16: Uint16Array;
  u32: Uint32Array;
  u64: BigUint64Array;
  bool: Uint8Array;
  c64: Float32Array;
  c128: Float64Array;
}

export type Scalar = Scalars[keyof Scalars];
export type NestedArgument = ArrayLike<Scalar> | NestedArgument[];
export type ArrayArgument = NestedArgument | { data: ArrayLike<Scalar>; shape: number[] };

/** A parameter or a result of a plan. */
export interface Port {
  name: string;
  type: keyof Scalars;
  rank: number;
  default?: Scalar;
  streamed?: true;
}

export interface Report {
  backend: string;
  executor: string;
  /** Why it was not the fastest way, such as a page without shared memory. */
  fallbackReason: string | null;
  device: string;
  threads: number;
  compileMs: number;
  runMs: number;
  steps: number;
  cells: number;
  peakBytes: number;
  schedule: string;
  resumed: boolean;
}

export interface LoadOptions {
  /** At most this many; by default all the cores. */
  threads?: number;
  /** Seconds for each run. */
  timeout?: number;
  /** Takes each line of a plan's `print`, in place of the console. What it throws ends the run. */
  onPrint?: (line: string) => void;
}

export interface Program<All extends Record<keyof All, { values: object; results: object }>> {
  /** The plans and kernels, in the order of the source. */
  readonly plans: { name: string; parameters: Port[]; results: Port[] }[];
  /** How the last run went. */
  readonly report: Report | null;
  /** Runs a plan or a kernel in a worker. The arguments are sampled at the call. */
  runAsync<Name extends keyof All & string>(
    name: Name,
    values?: All[Name]['values'],
    options?: { signal?: AbortSignal },
  ): Promise<All[Name]['results']>;
  /** Ends the workers and frees the memory, once the calls already made have ended. */
  destroy(): Promise<void>;
}
