// The state of one pass over a kernel, which every part of the translator shares.

import type * as acorn from 'acorn';
import { toFloat32, toSingle } from './conversions';
import type { Lessons } from './lessons';
import type { Precision } from './prelude';
import type { Declaration } from './scopes';
import { Refusal, type FunctionSource } from './source';
import type { Node } from './syntax';
import type { Bool, Bound, ElementType, UserFunction, Value, Whole } from './value';
import { join, Variables, type Flow, type Variable } from './variables';
import { Writer } from './writer';

/** A loop or a switch: where `break` and `continue` go. */
export interface JumpTarget {
  writeBreak(): void;
  writeContinue?(): void;
  /** Writes statements that follow one which may have left by `break`. */
  unlessLeft?(emit: () => void): void;
}

/** One call of a function. Each call is translated anew, for its own arguments. */
export interface Frame {
  callee: UserFunction;
  /** The calls that lead here, which with a node's position name a place in every pass. */
  path: string;
  caller?: Frame;
  targets: JumpTarget[];
  writeReturn(value: Value | undefined): void;
}

/** What a kernel sees around it. */
export interface Surroundings {
  thread: Record<string, Whole>;
  output: Record<string, Whole>;
  constants: Map<string, Value>;
  functions: Map<string, UserFunction>;
  /** The variables that keep each sub-kernel's last result. */
  recorded: Map<UserFunction, Variable>;
  loopLimit: number;
  /** Whether the code depends only on numbers that are the same in every thread. */
  isUniform(code: string): boolean;
  /** Declares the storage of the typed array that is made at `key`, and returns its name and length. */
  allocate(key: string, type: ElementType, length: Whole): [string, Whole];
  drawRandom(): Value;
  setColor(channels: Value[]): void;
}

/** The grammar is recursive; these let its parts call one another without importing in a circle. */
export interface Grammar {
  expression(context: Context, node: Node): Value;
  statements(context: Context, nodes: Node[]): void;
}

export interface Branch {
  lines: string[];
  flow: Flow;
}

export class Context {
  readonly writer: Writer;
  readonly variables: Variables;
  readonly bindings = new Map<Declaration, Value | Variable>();
  frame!: Frame;
  surroundings!: Surroundings;

  constructor(
    private readonly grammar: Grammar,
    readonly lessons: Lessons,
    readonly precision: Precision,
  ) {
    this.writer = new Writer(lessons.tracksUndefined);
    this.variables = new Variables(this.writer, lessons, precision.hasDoubles);
  }

  get source(): FunctionSource {
    return this.frame.callee.source;
  }

  expression(node: Node): Value {
    return this.rounded(this.at(node, () => this.grammar.expression(this, node)));
  }

  /** The result of an operation, in the mode's precision. */
  rounded(value: Value): Value {
    const { doubles, hasDoubles } = this.precision;
    const isOnePrecision = doubles || !hasDoubles;
    if (isOnePrecision && value.kind === 'real') value = { ...value, unrounded: undefined };
    return doubles ? value : toSingle(value);
  }

  /** What a small array keeps of an item. gpu.js's cpu mode makes them as Float32Arrays. */
  asItem(value: Value): Value {
    const isNumber = value.kind === 'whole' || value.kind === 'real';
    return this.precision.doubles && isNumber ? toFloat32(value) : value;
  }

  statements(nodes: Node[]): void {
    this.grammar.statements(this, nodes);
  }

  /** Gives any refusal within `translate` the place of `node`. */
  at<T>(node: acorn.Node, translate: () => T): T {
    const { source } = this;
    try {
      return translate();
    } catch (error) {
      throw error instanceof Refusal ? source.errorAt(node.start, error.message) : error;
    }
  }

  key(node: acorn.Node): string {
    return `${this.frame.path}/${node.start}-${node.end}`;
  }

  declarationOf(node: acorn.Node): Declaration | undefined {
    return this.source.declarations.get(node);
  }

  /** Translates code that runs only where the bounds hold, and leaves the flow as it was. */
  branch(bounds: Bound[] | undefined, emit: () => void, from = this.variables.flow): Branch {
    const before = this.variables.flow;
    this.variables.flow = from;
    this.variables.assume(bounds);
    const lines = this.writer.capture(emit);
    const { flow } = this.variables;
    this.variables.flow = before;
    return { lines, flow };
  }

  writeBranches(test: Bool, then: Branch, otherwise: Branch): void {
    this.writer.block(`if ${test.code}`, then.lines, otherwise.lines);
    this.variables.flow = join(then.flow, otherwise.flow);
  }

  writeIf(test: Bool, then: () => void, otherwise: () => void = () => undefined): void {
    if (test.known !== undefined) return test.known ? then() : otherwise();
    const first = this.branch(test.whenTrue, then);
    this.writeBranches(test, first, this.branch(test.whenFalse, otherwise));
  }

  /** Ends the present path, and returns `arrivals` with its flow joined in. */
  jump(arrivals: Flow): Flow {
    const joined = join(arrivals, this.variables.flow);
    this.variables.flow = null;
    return joined;
  }
}
