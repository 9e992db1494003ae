// What a JavaScript expression becomes: Lockstep code, and what is known about its value.
// The code has no effects and is safe to use as an operand, so it may be repeated or dropped.
// In the code, the type `real` is f64 in gpu.js's cpu mode and f32 in the others.

import type * as acorn from 'acorn';
import { I32, magnitude, span, U32, within, type Range } from './range';
import { Refusal, type FunctionSource } from './source';

/** A range that a variable is in wherever a condition has a given outcome. */
export interface Bound {
  variable: string;
  range: Range;
}

interface Optional {
  /** A test of whether it is `undefined` in JavaScript. Without one it never is. */
  absent?: string;
}

export interface Bool extends Optional {
  kind: 'bool';
  code: string;
  whenTrue?: Bound[];
  whenFalse?: Bound[];
  /** It is sure to have this outcome, and the code for the other may not even translate. */
  known?: boolean;
}

interface NumberCode extends Optional {
  /** Its value as a `real`. */
  real: string;
  /** Its value as an f64, where the other codes may lose something. Read it with `doubleOf`. */
  double?: string;
  /** For each, it is a value that the variable once had plus a whole number in the range. */
  offsets?: Bound[];
}

/**
 * A number that is sure to be whole. If its range is within SAFE, `int` is its low 32 bits, which
 * is what JavaScript's bitwise operators see.
 */
export interface Whole extends NumberCode {
  kind: 'whole';
  int: string;
  range: Range;
  /** The key of the variable that it was just read from. */
  variable?: string;
  /** It may be -0, which `int` cannot show. After a negation, `real` shows it at no cost. */
  signedZero?: 'computed' | 'negated';
  /** It is a power of two. */
  isPower?: boolean;
  /** It is the quotient of these, rounded down, or if `isUndone` that times the divisor. */
  division?: { dividend: Whole; divisor: Whole; isUndone: boolean };
}

export interface Real extends NumberCode {
  kind: 'real';
  constant?: number;
  /** It is the first over the second. Rounding it is an integer division. */
  quotient?: [Whole, Whole];
  /** It has no fraction, but may be infinite or NaN. */
  isIntegral?: boolean;
  /** Its magnitude is at most this, give or take rounding. Read it with `sizeOf`. */
  size?: number;
  /**
   * The same arithmetic in f64. Its operands may happen to be whole, as an array's elements often
   * are, so `%` and the bitwise operators turn to this where `real` has passed 2^24.
   */
  unrounded?: string;
  /** It is a long sum's next value, and this is the f64 to keep. */
  sum?: string;
}

/** gpu.js's Array(2) to Array(4), and matrices of them. */
export interface Vector extends Optional {
  kind: 'vector';
  items: Value[];
}

export type ElementType = 'f32' | 'f64' | 'i32' | 'u32' | 'u8';

/** What a typed array that a kernel makes has beyond an argument. */
export interface Local {
  /** Its class in JavaScript, such as Int16Array. */
  className: string;
  /** How many loops are around the `new`. */
  loopDepth: number;
}

/** An array, or the part of it that the leading indices choose. */
export interface Slice extends Optional {
  kind: 'slice';
  name: string;
  type: ElementType;
  extents: Whole[];
  /** The length of the last axis if cells are vectors, or else 0. */
  components: number;
  indices: Whole[];
  /** `name` has one axis, and an index past the end of a row goes on into the next. */
  isFlat?: boolean;
  /** If its rows differ in length, the name of the array of their lengths. */
  rowLengths?: string;
  local?: Local;
}

/** One of two arrays. Reads are clamped, so it is safe to read both and then choose. */
export interface Choice extends Optional {
  kind: 'choice';
  test: Bool;
  first: ArrayValue;
  second: ArrayValue;
}

export type ArrayValue = Slice | Choice;

export interface Namespace {
  kind: 'namespace';
  name: 'this' | 'this.thread' | 'this.output' | 'this.constants' | 'Math';
}

export interface UserFunction {
  kind: 'function';
  source: FunctionSource;
  node: acorn.Function;
  argumentTypes?: (string | undefined)[];
  returnType?: string | null;
}

export interface BuiltIn {
  kind: 'built-in';
  name: string;
  /** The array of which it is a method. */
  receiver?: ArrayValue;
}

/** Anything that is an error to use, such as the result of a function that returns nothing. */
export interface Unusable {
  kind: 'unusable';
  reason: string;
  isUndefined?: boolean;
}

export type Numeric = Whole | Real;
export type Value =
  Bool | Numeric | Vector | ArrayValue | Namespace | UserFunction | BuiltIn | Unusable;

export const NOTHING: Unusable = {
  kind: 'unusable',
  reason: 'this expression has no value',
  isUndefined: true,
};

export function isUndefined(value: Value): boolean {
  return value.kind === 'unusable' && value.isUndefined === true;
}

function floatLiteral(value: number): string {
  if (!Number.isFinite(value)) return `(real(${Math.sign(value) || 0}) / real(0))`;
  const text = String(Math.abs(value));
  const literal = /[.e]/.test(text) ? text : `${text}.0`;
  return value < 0 || Object.is(value, -0) ? `(-${literal})` : literal;
}

export function isWholeNumber(value: number): boolean {
  return Number.isSafeInteger(value) && !Object.is(value, -0);
}

/** Of those that fit an i32. */
export function isPowerOfTwo(value: number): boolean {
  return (value | 0) === value && value > 0 && (value & (value - 1)) === 0;
}

export function integer(value: number): Whole {
  const bits = value | 0;
  const int = bits < 0 ? `(${bits})` : `${bits}`;
  return { kind: 'whole', int, real: floatLiteral(value), range: span(value) };
}

export function literal(value: number): Numeric {
  if (isWholeNumber(value)) return integer(value);
  return { kind: 'real', real: floatLiteral(value), constant: value };
}

/** `double` is the value as an f64, and is needed only if the range may not fit 32 bits. */
export function whole(int: string, range: Range, double = ''): Whole {
  if (range.low === range.high && Number.isSafeInteger(range.low)) return integer(range.low + 0);
  if (within(range, I32)) return { kind: 'whole', int, range, real: `real(${int})` };
  if (within(range, U32)) return { kind: 'whole', int, range, real: `real(u32(${int}))` };
  return { kind: 'whole', int, range, real: `real(${double})`, double };
}

/** The same number, with `double` to give the sign of its zero. */
export function withSignedZero({ int, range }: Whole, double: string): Whole {
  return { kind: 'whole', int, range, real: `real(${double})`, double, signedZero: 'computed' };
}

export function real(code: string): Real {
  return { kind: 'real', real: code };
}

/** A number that is an f64 in every mode. */
export function double(code: string): Real {
  return { kind: 'real', real: `real(${code})`, double: code };
}

export function doubleOf(value: Numeric): string {
  if (value.double !== undefined) return value.double;
  if (value.kind === 'real' || constantOf(value) !== undefined) return `f64(${value.real})`;
  return within(value.range, I32) ? `f64(${value.int})` : `f64(u32(${value.int}))`;
}

/** Up to here an f32 holds every whole number. */
export const F32_WHOLES = 2 ** 24;

export function sizeOf(value: Numeric): number {
  if (value.kind === 'whole') return magnitude(value.range);
  return value.size ?? Math.abs(value.constant ?? Infinity);
}

export function unroundedOf(value: Numeric): string {
  return (value.kind === 'real' ? value.unrounded : undefined) ?? doubleOf(value);
}

/** Whether it is known exactly, and an f32 might round it. */
export function needsDouble(value: Numeric): boolean {
  if (value.kind === 'real') return value.real === `real(${value.double ?? ''})`;
  const constant = constantOf(value);
  if (constant !== undefined) return Math.fround(constant) !== constant;
  return magnitude(value.range) > F32_WHOLES;
}

export function hasSignedZero(value: Numeric): boolean {
  return value.kind === 'whole' && value.signedZero !== undefined;
}

export function bool(code: string): Bool {
  return { kind: 'bool', code };
}

export function vector(items: Value[]): Vector {
  return { kind: 'vector', items };
}

/** Whether `int` is all of the value. */
export function isInt(value: Value): value is Whole & { readonly fits?: true } {
  return value.kind === 'whole' && within(value.range, I32);
}

export function constantOf(value: Value): number | undefined {
  if (value.kind === 'real') return value.constant;
  if (value.kind !== 'whole' || value.signedZero) return undefined;
  return value.range.low === value.range.high ? value.range.low : undefined;
}

export function asNumber(value: Value): Numeric {
  if (value.kind === 'bool') return whole(`i32(${value.code} ? 1 : 0)`, span(0, 1));
  return value.kind === 'whole' || value.kind === 'real' ? value : refuse(value, 'a number');
}

export function refuse(value: Value, wanted: string): never {
  if (value.kind === 'unusable') throw new Refusal(value.reason);
  const names = {
    bool: 'a Boolean',
    whole: 'a number',
    real: 'a number',
    vector: `an Array(${value.kind === 'vector' ? value.items.length : 0})`,
    slice: 'an array',
    choice: 'an array',
    namespace: 'an object',
    function: 'a function',
    'built-in': 'a function',
  };
  throw new Refusal(`expected ${wanted}, but this is ${names[value.kind]}`);
}
