// Questions about syntax trees that need no types.

import type * as acorn from 'acorn';

export type Node = acorn.AnyNode;

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'type' in value;
}

/** Keeps a question's answers, since every pass of the translator asks again. */
function remembered<Key extends object, Answer>(ask: (key: Key) => Answer) {
  const answers = new WeakMap<Key, Answer>();
  return (key: Key): Answer => {
    const answer = answers.get(key) ?? ask(key);
    answers.set(key, answer);
    return answer;
  };
}

export const children = remembered((node: Node) => Object.values(node).flat().filter(isNode));

export function isFunction(node: Node): node is Node & acorn.Function {
  return 'params' in node;
}

export function isLoop(node: Node): boolean {
  return /^(For|While|DoWhile)Statement$/.test(node.type);
}

export function encloses(outer: acorn.Node, inner: acorn.Node): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

/** Whether `node` or anything in it passes `test`. It does not look inside nodes that are `opaque`. */
export function contains(
  node: Node,
  test: (node: Node) => boolean,
  opaque: (node: Node) => boolean = isFunction,
): boolean {
  return test(node) || (!opaque(node) && children(node).some((c) => contains(c, test, opaque)));
}

function isPureMath(callee: Node): boolean {
  return (
    callee.type === 'MemberExpression' &&
    callee.object.type === 'Identifier' &&
    callee.object.name === 'Math' &&
    callee.property.type === 'Identifier' &&
    callee.property.name !== 'random'
  );
}

/** Whether evaluating `node` might change a variable or draw a random number. */
export const mayHaveEffects = remembered((node: Node) =>
  contains(
    node,
    (inner) =>
      inner.type === 'AssignmentExpression' ||
      inner.type === 'UpdateExpression' ||
      inner.type === 'NewExpression' ||
      (inner.type === 'CallExpression' && !isPureMath(inner.callee)),
  ),
);

/** Whether `node` holds a `break` that belongs to a statement around it. */
export function breaksOut(node: Node): boolean {
  return contains(
    node,
    (inner) => inner.type === 'BreakStatement',
    (inner) => isFunction(inner) || isLoop(inner) || inner.type === 'SwitchStatement',
  );
}

/** A node's type in words: "for of statement". */
export function describeSyntax(node: Node): string {
  return node.type.replace(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}
