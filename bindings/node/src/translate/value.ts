// What a JavaScript expression becomes: Lockstep code, and what is known about its value.
// The code has no effects and is safe to use as an operand, so it may be repeated or dropped.

import type * as acorn from 'acorn';
import { I32, span, within, type Range } from './range';
import { Refusal, type FunctionSource } from './source';

/** A range that a variable is in wherever a condition has a given outcome. */
export interface Bound {
  variable: string;
  range: Range;
}

export interface Bool {
  kind: 'bool';
  code: string;
  whenTrue?: Bound[];
  whenFalse?: Bound[];
}

/**
 * A number that is sure to be whole. `int` is its low 32 bits, which is all of it if the range
 * fits an i32, and is what JavaScript's bitwise operators see. `real` is its value in f32.
 */
export interface Whole {
  kind: 'whole';
  int: string;
  real: string;
  range: Range;
  /** The key of the variable that it was just read from. */
  variable?: string;
}

export interface Real {
  kind: 'real';
  real: string;
  constant?: number;
  /** It is the first over the second, which is not zero. Rounding it is an integer division. */
  quotient?: [Whole, Whole];
}

/** gpu.js's Array(2) to Array(4), and matrices of them. */
export interface Vector {
  kind: 'vector';
  items: Value[];
}

export type ElementType = 'f32' | 'i32' | 'u32' | 'u8';

/** An array argument or constant, or the part of it that the leading indices choose. */
export interface Slice {
  kind: 'slice';
  name: string;
  type: ElementType;
  extents: Whole[];
  /** The length of the last axis if cells are vectors, or else 0. */
  components: number;
  indices: Whole[];
}

/** One of two arrays. Reads are clamped, so it is safe to read both and then choose. */
export interface Choice {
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
}

/** Anything that is an error to use, such as the result of a function that returns nothing. */
export interface Unusable {
  kind: 'unusable';
  reason: string;
}

export type Numeric = Whole | Real;
export type Value =
  Bool | Numeric | Vector | ArrayValue | Namespace | UserFunction | BuiltIn | Unusable;

export const NOTHING: Unusable = { kind: 'unusable', reason: 'this expression has no value' };

/** The shortest text that gives this f32. */
function realLiteral(value: number): string {
  if (!Number.isFinite(value)) return `(f32(${Math.sign(value) || 0}) / f32(0))`;
  let digits = 1;
  while (Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  const text = String(Math.abs(Number(value.toPrecision(digits))));
  const literal = /[.e]/.test(text) ? text : `${text}.0`;
  return value < 0 || Object.is(value, -0) ? `(-${literal})` : literal;
}

export function isWholeNumber(value: number): boolean {
  return Number.isSafeInteger(value) && !Object.is(value, -0);
}

export function integer(value: number): Whole {
  const bits = value | 0;
  const int = bits < 0 ? `(${bits})` : `${bits}`;
  return { kind: 'whole', int, real: realLiteral(Math.fround(value)), range: span(value) };
}

export function literal(value: number): Numeric {
  const constant = isWholeNumber(value) ? value : Math.fround(value);
  if (isWholeNumber(constant)) return integer(constant);
  return { kind: 'real', real: realLiteral(constant), constant };
}

/** `wide` is the value in f32, and is needed only if the range may not fit an i32. */
export function whole(int: string, range: Range, wide = ''): Whole {
  if (range.low === range.high && Number.isSafeInteger(range.low)) return integer(range.low + 0);
  return { kind: 'whole', int, real: within(range, I32) ? `f32(${int})` : wide, range };
}

export function real(code: string): Real {
  return { kind: 'real', real: code };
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
  if (value.kind !== 'whole' || value.range.low !== value.range.high) return undefined;
  return value.range.low;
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
