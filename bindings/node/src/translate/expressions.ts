// Expressions. Their effects are written out as statements, in JavaScript's order, and what remains
// is a value.

import type * as acorn from 'acorn';
import { absence } from './absence';
import { settle } from './arrays';
import { call } from './calls';
import type { Branch, Context } from './context';
import { toBool, toNumber } from './conversions';
import { createArray } from './local-arrays';
import { destructure, identifier, memberExpression, place, THIS } from './members';
import { binary, broadcast, not, select, unary } from './operators';
import { Refusal } from './source';
import { addToSum } from './sums';
import { describeSyntax, mayHaveEffects, type Node } from './syntax';
import {
  bool,
  integer,
  isUndefined,
  literal,
  NOTHING,
  vector,
  type Bool,
  type Value,
} from './value';
import { join } from './variables';

/** Evaluates from left to right, keeping each value from what those after it may assign. */
function operands(context: Context, nodes: Node[]): Value[] {
  const lastEffect = nodes.findLastIndex(mayHaveEffects);
  return nodes.map((node, i) => {
    const value = context.expression(node);
    return i < lastEffect ? context.writer.freeze(value) : value;
  });
}

/** `test ? first() : second()`. It becomes an `if` when either side has statements. */
function choose(
  context: Context,
  node: Node,
  test: Bool,
  sides: [() => Value, () => Value],
  combine: (first: Value, second: Value) => Value = (a, b) => select(test, a, b),
): Value {
  if (test.known !== undefined) return sides[test.known ? 0 : 1]();
  const values: Value[] = [];
  const first = context.branch(test.whenTrue, () => values.push(sides[0]()));
  const second = context.branch(test.whenFalse, () => values.push(sides[1]()));
  if (first.lines.length + second.lines.length === 0) {
    context.variables.flow = join(first.flow, second.flow);
    return combine(values[0], values[1]);
  }
  const chosen = context.variables.declare(context.key(node), 'chosen');
  const finish = (side: Branch, value: Value): Branch => {
    const end = context.branch([], () => context.variables.store(chosen, value), side.flow);
    return { lines: [...side.lines, ...end.lines], flow: end.flow };
  };
  context.writeBranches(test, finish(first, values[0]), finish(second, values[1]));
  return context.variables.read(chosen);
}

/** A test of whether the value is `undefined`. Variables keep track once a kernel has one. */
function testUndefined(context: Context, value: Value): Bool {
  context.lessons.trackUndefined();
  return absence(value);
}

function binaryExpression(context: Context, node: acorn.BinaryExpression): Value {
  const { operator } = node;
  const sides = [node.left, node.right];
  // Minifiers write `a == null` for `a === undefined`, and nothing in a kernel is null.
  const isNull = (side: Node) => /^[=!]=$/.test(operator) && 'raw' in side && side.raw === 'null';
  const values = operands(
    context,
    sides.filter((side) => !isNull(side)),
  );
  const [left = NOTHING, right = NOTHING] = values;
  if (!/^[=!]=/.test(operator) || ![left, right].some(isUndefined)) {
    return broadcast(operator, left, right);
  }
  const test = testUndefined(context, isUndefined(left) ? right : left);
  return operator.startsWith('=') ? test : not(test);
}

function both(a: Bool, b: Bool): Bool {
  const whenTrue = [...(a.whenTrue ?? []), ...(b.whenTrue ?? [])];
  return { ...bool(`(${a.code} && ${b.code})`), whenTrue };
}

function either(a: Bool, b: Bool): Bool {
  const whenFalse = [...(a.whenFalse ?? []), ...(b.whenFalse ?? [])];
  return { ...bool(`(${a.code} || ${b.code})`), whenFalse };
}

/** `&&` and `||` give one of their operands, which `evaluate` may reduce to its truth. */
function logical(
  context: Context,
  node: acorn.LogicalExpression,
  evaluate: (operand: Node) => Value,
): Value {
  if (node.operator === '??') {
    const first = context.writer.freeze(context.expression(node.left));
    const second = () => context.expression(node.right);
    return choose(context, node, testUndefined(context, first), [second, () => first]);
  }
  const left = evaluate(node.left);
  // In gpu.js's cpu mode, `a[i] || 0` is how a kernel reads beyond an array's end.
  const defaults =
    context.precision.doubles && node.operator === '||' && 'absent' in left && left.absent;
  const test = defaults ? both(not(absence(left)), toBool(left)) : toBool(left);
  const isAnd = node.operator === '&&';
  const decided = () =>
    left.kind === 'bool' && test.known === undefined ? bool(String(!isAnd)) : left;
  const right = () => evaluate(node.right);
  return choose(context, node, test, isAnd ? [right, decided] : [decided, right], (a, b) => {
    if (a.kind !== 'bool' || b.kind !== 'bool') return select(test, a, b);
    return isAnd ? both(test, a) : either(test, b);
  });
}

/** Evaluates an expression of which only the truth matters. */
export function condition(context: Context, node: Node): Bool {
  return context.at(node, () => {
    if (node.type !== 'LogicalExpression') return toBool(context.expression(node));
    return toBool(logical(context, node, (operand) => condition(context, operand)));
  });
}

/** The value for a name or a pattern. In `[a, b] = [b, a]` no array is made to round the items. */
export function initialValue(context: Context, target: Node, node: Node): Value {
  return target.type === 'ArrayPattern' ? unrounded(context, node) : context.expression(node);
}

/** As any expression, but the items of an array literal keep all their digits. */
function unrounded(context: Context, node: Node): Value {
  if (node.type !== 'ArrayExpression') return context.expression(node);
  return vector(context.at(node, () => itemsOf(context, node)));
}

function assign(context: Context, node: acorn.AssignmentExpression): Value {
  if (node.left.type === 'ArrayPattern' || node.left.type === 'ObjectPattern') {
    const value = context.writer.freeze(initialValue(context, node.left, node.right));
    destructure(context, node.left, value, (target, part) => place(context, target).write(part));
    return value;
  }
  const target = place(context, node.left);
  const sum = addToSum(context, node);
  if (sum) return target.write(sum);
  const operator = node.operator.slice(0, -1);
  if (operator === '') {
    return target.write(context.expression(node.right));
  } else if (operator === '&&' || operator === '||') {
    const test = toBool(operator === '&&' ? target.read() : unary('!', target.read()));
    context.writeIf(test, () => target.write(context.expression(node.right)));
  } else if (operator === '??') {
    const test = testUndefined(context, target.read());
    context.writeIf(test, () => target.write(context.expression(node.right)));
  } else {
    const old = mayHaveEffects(node.right) ? context.writer.freeze(target.read()) : target.read();
    return target.write(context.rounded(broadcast(operator, old, context.expression(node.right))));
  }
  return target.read();
}

function update(context: Context, node: acorn.UpdateExpression, givesOld: boolean): Value {
  const target = place(context, node.argument);
  const old = givesOld ? context.writer.freeze(toNumber(target.read())) : target.read();
  const updated = target.write(binary(node.operator[0], old, integer(1)));
  return givesOld ? old : updated;
}

/** Evaluates an expression for its effects alone. Minifiers write `if` with `&&` and `?:`. */
export function effect(context: Context, node: Node): void {
  const then = (side: Node) => () => effect(context, side);
  if (node.type === 'SequenceExpression') {
    for (const each of node.expressions) effect(context, each);
  } else if (node.type === 'ConditionalExpression') {
    context.writeIf(condition(context, node.test), then(node.consequent), then(node.alternate));
  } else if (node.type === 'LogicalExpression' && node.operator !== '??') {
    const test = condition(context, node.left);
    context.writeIf(node.operator === '&&' ? test : toBool(unary('!', test)), then(node.right));
  } else if (node.type === 'UpdateExpression') {
    context.at(node, () => update(context, node, false));
  } else if (node.type !== 'Literal') {
    context.expression(node);
  }
}

function literalValue({ value, raw }: acorn.Literal): Value {
  if (typeof value === 'number') return literal(value);
  if (typeof value === 'boolean') return bool(String(value));
  throw new Refusal(`Non-numeric literal not supported: ${raw ?? ''}`);
}

function itemsOf(context: Context, { elements }: acorn.ArrayExpression): Value[] {
  const present = elements.filter((element) => element !== null);
  if (present.length < Math.max(elements.length, 1)) {
    throw new Refusal('an array in a kernel needs a value for each element');
  }
  return operands(context, present);
}

export function expression(context: Context, node: Node): Value {
  switch (node.type) {
    case 'Literal':
      return literalValue(node);
    case 'Identifier':
      return identifier(context, node);
    case 'ThisExpression':
      return THIS;
    case 'MemberExpression':
      return settle(memberExpression(context, node));
    case 'ArrayExpression':
      return vector(itemsOf(context, node).map((item) => context.asItem(item)));
    case 'NewExpression':
      return createArray(context, node, (given) => unrounded(context, given));
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return { kind: 'function', source: context.source, node };
    case 'CallExpression': {
      const callee = context.expression(node.callee);
      return call(context, node, callee, operands(context, node.arguments));
    }
    case 'UnaryExpression':
      if (node.operator !== 'void') return unary(node.operator, context.expression(node.argument));
      effect(context, node.argument);
      return NOTHING;
    case 'BinaryExpression':
      return binaryExpression(context, node);
    case 'LogicalExpression':
      return logical(context, node, (operand) => context.expression(operand));
    case 'ConditionalExpression':
      return choose(context, node, condition(context, node.test), [
        () => context.expression(node.consequent),
        () => context.expression(node.alternate),
      ]);
    case 'AssignmentExpression':
      return assign(context, node);
    case 'UpdateExpression':
      return update(context, node, !node.prefix);
    case 'SequenceExpression':
      for (const each of node.expressions.slice(0, -1)) effect(context, each);
      return context.expression(node.expressions[node.expressions.length - 1]);
    default:
      throw new Refusal(`this ${describeSyntax(node)} cannot be used in a kernel`);
  }
}
