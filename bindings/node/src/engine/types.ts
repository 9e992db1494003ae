// The types of values and plans. A module that is exported as WebAssembly uses them too.

export const ARRAY_TYPES = {
  f32: Float32Array,
  f64: Float64Array,
  i32: Int32Array,
  u32: Uint32Array,
  i64: BigInt64Array,
  u8: Uint8Array,
  bool: Uint8Array,
  i8: Int8Array,
  i16: Int16Array,
  u16: Uint16Array,
  u64: BigUint64Array,
  /** Its bits. */
  f16: Uint16Array,
  c64: Float32Array,
  c128: Float64Array,
};

export type ScalarType = keyof typeof ARRAY_TYPES;
export type Scalar = number | boolean | bigint | [real: number, imaginary: number];
export type Elements =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** An element of a complex type takes two places in its array, each of this type. */
export const PARTS: Partial<Record<ScalarType, ScalarType>> = { c64: 'f32', c128: 'f64' };

export interface Shaped {
  type: ScalarType;
  /** The outermost axis first. */
  shape: number[];
}

/** A dense array in JavaScript's memory. */
export interface HostArray extends Shaped {
  data: Elements;
}

/** A parameter or a result of a plan. */
export interface Port {
  name: string;
  type: ScalarType;
  rank: number;
  default?: Scalar;
  /** The plan appends to this result with `emit`. */
  streamed?: true;
}

export interface PlanSignature {
  name: string;
  parameters: Port[];
  results: Port[];
}
