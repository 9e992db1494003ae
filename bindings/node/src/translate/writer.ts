// Collects Lockstep source. Every name is made here and is unique, so a block's text alone says
// which outer values it needs, and the block can be lifted into a function.

import { withAbsence } from './absence';
import {
  bool,
  constantOf,
  double,
  needsDouble,
  real,
  vector,
  whole,
  withSignedZero,
} from './value';
import type { Numeric, Value } from './value';

interface Name {
  /** Its type as a parameter. */
  type: string;
  mutable: boolean;
  order: number;
  /** For a `let`, its code. */
  definition?: string;
}

/** Stands for `return` inside `Writer.lift`, until the results are known. */
export const LEAVE = 'leave;';

export function tuple(items: string[]): string {
  return items.length === 1 ? items[0] : `(${items.join(', ')})`;
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => `    ${line}`);
}

export function wordsOf(lines: string[]): Set<string> {
  return new Set(lines.join('\n').match(/\w+/g));
}

/** Values are kept in several forms, of which most kernels read one. */
export function withoutUnusedLets(lines: string[]): string[] {
  const used = new Set<string>();
  const isNeeded = (line: string) => {
    const name = /^ *let (\w+):/.exec(line)?.[1];
    if (name && !used.has(name)) return false;
    for (const word of wordsOf([line])) used.add(word);
    return true;
  };
  return lines.toReversed().filter(isNeeded).reverse();
}

export class Writer {
  /** Finished functions, each after those that it calls. */
  readonly functions: string[] = [];
  private lines: string[] = [];
  /** The blocks around `lines`. */
  private readonly enclosing: string[][] = [];
  private readonly names = new Map<string, Name>();
  private readonly assigned: string[] = [];
  private serial = 0;

  /** With `tracksUndefined`, values keep their tests of whether they are `undefined`. */
  constructor(readonly tracksUndefined: boolean) {}

  /** A new name, like the user's but never a word of the language. */
  fresh(hint: string): string {
    const letters = hint.replace(/[^A-Za-z0-9]/g, '');
    return `${/^[A-Za-z]/.test(letters) ? '' : 'v'}${letters}_${this.serial++}`;
  }

  /** Notes a name that something other than `let` or `var` declares. */
  introduce(name: string, type: string, mutable = false, definition?: string): string {
    this.names.set(name, { type, mutable, order: this.names.size, definition });
    return name;
  }

  /** Notes a `var` that is declared at the top of the kernel, and so is outside every function. */
  introduceAtTop(name: string, type: string): string {
    this.names.set(name, { type, mutable: true, order: -1 });
    return name;
  }

  write(...lines: string[]): void {
    this.lines.push(...lines);
  }

  block(head: string, body: string[], otherwise: string[] = []): void {
    this.write(`${head} {`, ...indent(body));
    if (otherwise.length > 0) this.write('} else {', ...indent(otherwise));
    this.write('}');
  }

  /** Runs `emit`, and returns the lines that it wrote instead of keeping them. */
  capture(emit: () => void): string[] {
    const outer = this.lines;
    const lines: string[] = (this.lines = []);
    this.enclosing.push(outer);
    emit();
    this.enclosing.pop();
    this.lines = outer;
    return lines;
  }

  /** A test of whether what has been declared here is still in scope. */
  watchScope(): () => boolean {
    const { lines } = this;
    return () => lines === this.lines || this.enclosing.includes(lines);
  }

  variable(name: string, type: string, code: string): void {
    this.write(`var ${this.introduce(name, type, true)}: ${type} = ${code};`);
  }

  /** Assigns all at once, so that no right side sees another's new value. */
  assign(names: string[], code: string): void {
    this.assigned.push(...names);
    this.write(`${tuple(names)} = ${code};`);
  }

  assignElement(array: string, index: string, code: string): void {
    this.assigned.push(array);
    this.write(`${array}[${index}] = ${code};`);
  }

  /** The same code in terms of the `allowed` names alone, if it depends on no others. */
  expand(code: string, allowed: Set<string>): string | undefined {
    const expanded = code.replace(/\w+/g, (word) => {
      if (allowed.has(word) || !this.names.has(word)) return word;
      const definition = this.names.get(word)?.definition;
      return (definition && this.expand(definition, allowed)) ?? '#';
    });
    return expanded.includes('#') ? undefined : expanded;
  }

  /** A name for the present value of `code`. */
  keep(hint: string, type: string, code: string): string {
    if (this.names.get(code)?.mutable === false) return code;
    const name = this.introduce(this.fresh(hint), type, false, code);
    this.write(`let ${name}: ${type} = ${code};`);
    return name;
  }

  /** The same value, safe from later assignments and cheap to repeat. */
  freeze<T extends Value>(value: T, hint?: string): T;
  freeze(value: Value, hint = 't'): Value {
    const frozen = this.freezePresent(value, hint);
    const absent = this.tracksUndefined && 'absent' in value && value.absent;
    return absent ? withAbsence(frozen, this.keep('absent', 'bool', absent)) : frozen;
  }

  /** Whether no assignment can change the value of the code. */
  private isLasting(code: string): boolean {
    return ![...wordsOf([code])].some((word) => this.names.get(word)?.mutable);
  }

  private freezeNumber(value: Numeric, hint: string): Numeric {
    const precise = value.double && this.keep(hint, 'f64', value.double);
    if (value.kind === 'whole') {
      const frozen = whole(this.keep(hint, 'i32', value.int), value.range, precise);
      if (precise && value.signedZero) return withSignedZero(frozen, precise);
      const { isPower, division } = value;
      const lasts = division && this.isLasting(`${division.dividend.int} ${division.divisor.int}`);
      return { ...frozen, isPower, division: lasts ? division : undefined };
    }
    if (precise && needsDouble(value)) return double(precise);
    const { isIntegral, size, quotient, unrounded } = value;
    return {
      ...real(this.keep(hint, 'real', value.real)),
      double: precise,
      isIntegral,
      size,
      quotient: quotient && [this.freeze(quotient[0]), this.freeze(quotient[1])],
      unrounded: unrounded && this.keep(hint, 'f64', unrounded),
    };
  }

  private freezePresent(value: Value, hint: string): Value {
    if (constantOf(value) !== undefined) return value;
    switch (value.kind) {
      case 'bool':
        return value.known === undefined ? bool(this.keep(hint, 'bool', value.code)) : value;
      case 'real':
      case 'whole':
        return { ...this.freezeNumber(value, hint), offsets: value.offsets };
      case 'vector':
        return vector(value.items.map((item) => this.freeze(item, hint)));
      case 'slice':
        return { ...value, indices: value.indices.map((index) => this.freeze(index, hint)) };
      case 'choice': {
        const [first, second] = [value.first, value.second].map((side) => this.freeze(side, hint));
        return { ...value, test: this.freeze(value.test, hint), first, second };
      }
      default:
        return value;
    }
  }

  /**
   * Makes a function of what `emit` writes, and writes a call of it. The outer names that it uses
   * become its parameters, and those that it assigns become its results.
   */
  lift(hint: string, emit: () => void): void {
    const [outerCount, firstAssigned] = [this.names.size, this.assigned.length];
    const body = withoutUnusedLets(this.capture(emit));
    const isOuter = (word: string) => (this.names.get(word)?.order ?? Infinity) < outerCount;
    const typeOf = (name: string) => this.names.get(name)?.type ?? '';
    const results = [...new Set(this.assigned.splice(firstAssigned))].filter(isOuter);
    if (results.length === 0) return;

    const used = [...wordsOf(body)].filter(isOuter);
    const parameters = used.map((u) => `${u}${results.includes(u) ? '_in' : ''}: ${typeOf(u)}`);
    const name = this.fresh(hint);
    const lines = this.capture(() => {
      this.block(`fn ${name}(${parameters.join(', ')}) -> ${tuple(results.map(typeOf))}`, [
        ...results.map((result) => `var ${result} = ${result}_in;`),
        ...body.map((line) => line.replace(LEAVE, `return ${tuple(results)};`)),
      ]);
    });
    this.functions.push(lines.join('\n'));
    this.assign(results, `${name}(${used.join(', ')})`);
  }
}
