// A user's function: its text, its syntax tree, and errors that point into it.

import * as acorn from 'acorn';
import { resolveNames, type Declaration } from './scopes';

/** A fault in a kernel's JavaScript. Lines and columns count from 1, within the function. */
export class TranslationError extends Error {
  override name = 'TranslationError';

  constructor(
    cause: string,
    readonly line: number,
    readonly column: number,
    functionName: string,
    text: string,
  ) {
    const shown = text.split('\n')[line - 1].trimEnd();
    const from = Math.max(0, column - 60); // minified code is one long line
    const margin = shown.slice(from, column - 1).replace(/[^\t]/g, ' ');
    super(
      `${cause} on line ${line}, position ${column} of ${functionName}:\n` +
        `${shown.slice(from, from + 120)}\n${margin}^`,
    );
  }
}

/** What the translator cannot do. It gets its place from the innermost node being translated. */
export class Refusal extends Error {}

const OPTIONS: acorn.Options = { ecmaVersion: 'latest' };

/** A method, `name(a) { ... }`, is an expression only inside an object. */
const METHOD = /^\s*(?!function\b|async\b)[\w$]+\s*\(/;

export class FunctionSource {
  readonly node: acorn.Function;
  readonly declarations: Map<acorn.Node, Declaration>;
  private readonly prefix: string;

  constructor(
    readonly text: string,
    readonly title: string,
  ) {
    this.prefix = METHOD.test(text) ? '{' : '';
    this.node = this.parse();
    this.declarations = resolveNames(this.node);
  }

  get parameterNames(): string[] {
    return this.node.params.map((parameter, index) => {
      const target = parameter.type === 'AssignmentPattern' ? parameter.left : parameter;
      return target.type === 'Identifier' ? target.name : `argument${index}`;
    });
  }

  errorAt(position: number, cause: string): TranslationError {
    const offset = Math.min(position - this.prefix.length, this.text.length);
    const lines = this.text.slice(0, offset).split('\n');
    const column = lines[lines.length - 1].length + 1;
    return new TranslationError(cause, lines.length, column, this.title, this.text);
  }

  private parse(): acorn.Function {
    let node: acorn.Expression;
    try {
      node = acorn.parseExpressionAt(this.prefix ? `{${this.text}}` : this.text, 0, OPTIONS);
    } catch (error) {
      const { pos, message } = error as SyntaxError & { pos: number };
      throw this.errorAt(pos, message.replace(/ \(\d+:\d+\)$/, ''));
    }
    if (node.type === 'ObjectExpression' && node.properties[0]?.type === 'Property') {
      node = node.properties[0].value;
    }
    if (node.type !== 'FunctionExpression' && node.type !== 'ArrowFunctionExpression') {
      throw new Error('source not a function string');
    }
    if (node.async || node.generator) {
      throw this.errorAt(node.start, 'async functions and generators cannot run in a kernel');
    }
    return node;
  }
}
