// Loops. One that counts to a fixed bound becomes `for`, whose counter the engine can follow.

import type * as acorn from 'acorn';
import type { Context } from './context';
import { condition, effect } from './expressions';
import { callMath } from './math';
import { binary, not, toBool, toInt32, toNumber } from './operators';
import { span } from './range';
import type { Declaration } from './scopes';
import { contains, encloses, mayHaveEffects, type Node } from './syntax';
import { constantOf, integer, isInt, whole, type Bool, type Numeric, type Whole } from './value';
import { join, type Flow } from './variables';

type Loop = acorn.ForStatement | acorn.WhileStatement | acorn.DoWhileStatement;

/** `for (...; counter < bound; counter += step)`, or with another comparison. */
interface Count {
  counter: Declaration;
  comparison: string;
  bound: Node;
  step: number;
}

function dependsOnParameters(context: Context, node: Node, seen = new Set<Declaration>()): boolean {
  return contains(node, (inner) => {
    const declaration = context.declarationOf(inner);
    if (!declaration || seen.has(declaration)) return false;
    const { kind, initializer } = declaration;
    seen.add(declaration);
    return (
      kind === 'parameter' || (!!initializer && dependsOnParameters(context, initializer, seen))
    );
  });
}

/** As in gpu.js, `loopMaxIterations` spares a `for` whose length no argument decides. */
function iterationLimit(context: Context, loop: Loop): number {
  const { loopLimit } = context.surroundings;
  if (loop.type !== 'ForStatement' || !loop.test || !loop.update) return loopLimit;
  const declarators = loop.init?.type === 'VariableDeclaration' ? loop.init.declarations : [];
  const startsFixed = declarators.length === 1 && declarators[0].init?.type === 'Literal';
  return startsFixed && !dependsOnParameters(context, loop.test) ? 0 : loopLimit;
}

function isInvariant(context: Context, node: Node, loop: acorn.ForStatement): boolean {
  const repeated = [loop.test, loop.update, loop.body].filter((part) => !!part);
  const changes = (inner: Node) => {
    const declaration = context.declarationOf(inner);
    return repeated.some((part) => declaration?.isWrittenIn(part));
  };
  return !mayHaveEffects(node) && !contains(node, changes);
}

/** The variable that a loop's update changes, and the constant that it adds. */
function stepOf(context: Context, loop: acorn.ForStatement): [Node, number] | undefined {
  const { update } = loop;
  if (update?.type === 'UpdateExpression')
    return [update.argument, update.operator === '++' ? 1 : -1];
  if (update?.type !== 'AssignmentExpression') return undefined;
  let [operator, amount]: [string, Node] = [update.operator, update.right];
  if (operator === '=' && amount.type === 'BinaryExpression') {
    if (context.declarationOf(amount.left) !== context.declarationOf(update.left)) return undefined;
    [operator, amount] = [`${amount.operator}=`, amount.right];
  }
  if (!/^[+-]=$/.test(operator) || !isInvariant(context, amount, loop)) return undefined;
  const value = context.expression(amount);
  const size = isInt(value) ? constantOf(value) : undefined;
  return size ? [update.left, operator === '+=' ? size : -size] : undefined;
}

/** Whether nothing reads the counter after a loop: each use is in a `for` that first sets it. */
function diesWithLoop(context: Context, counter: Declaration): boolean {
  const sets = (loop: Node, use: Node) => {
    if (loop.type !== 'ForStatement' || !loop.init || !encloses(loop, use)) return false;
    const { init } = loop;
    const isSetter = (inner: Node) =>
      inner === counter.identifier || counter.writes.includes(inner as acorn.Identifier);
    const isPlain = init.type !== 'AssignmentExpression' || init.operator === '=';
    return isPlain && contains(init, isSetter) && (isSetter(use) || !encloses(init, use));
  };
  const { body } = context.frame.callee.node;
  return counter.uses.every((use) => contains(body, (loop) => sets(loop, use)));
}

const MIRRORED: Record<string, string> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

function recognise(context: Context, loop: acorn.ForStatement): Count | undefined {
  const { test } = loop;
  if (test?.type !== 'BinaryExpression' || !(test.operator in MIRRORED)) return undefined;
  const [name, step] = stepOf(context, loop) ?? [];
  const counter = name && context.declarationOf(name);
  if (!counter || !step || counter.isWrittenIn(loop.body)) return undefined;
  const isLeft = context.declarationOf(test.left) === counter;
  if (!isLeft && context.declarationOf(test.right) !== counter) return undefined;
  const comparison = isLeft ? test.operator : MIRRORED[test.operator];
  const bound = isLeft ? test.right : test.left;
  if (comparison.startsWith('<') !== step > 0) return undefined;
  if (!isInvariant(context, bound, loop) || !diesWithLoop(context, counter)) return undefined;
  return { counter, comparison, bound, step };
}

/** The first value that the counter does not take, if that is sure to be an i32. */
function endOf(context: Context, count: Count, start: Whole, limit: number): Whole | undefined {
  const { comparison, step } = count;
  const math = (name: string, ...values: Numeric[]) =>
    toNumber(callMath(context.writer, name, values));
  const isInclusive = comparison.endsWith('=');
  let end = toNumber(context.expression(count.bound));
  end = math(isInclusive === step > 0 ? 'floor' : 'ceil', end);
  if (!isInt(end)) {
    // Beyond 2^24 a counter held in f32 would stop moving, so no loop that ends goes this far.
    const far = 2 ** 30;
    const clamped = math('max', math('min', end, integer(far)), integer(-far));
    const constant = constantOf(clamped);
    end = whole(toInt32(clamped).int, constant === undefined ? span(-far, far) : span(constant));
  }
  if (isInclusive) end = toNumber(binary('+', end, integer(Math.sign(step))));
  if (limit > 0) {
    end = math(step > 0 ? 'min' : 'max', end, toNumber(binary('+', start, integer(limit * step))));
  }
  return isInt(end) ? end : undefined;
}

/**
 * Writes a loop's block. `writeTop` and `writeBottom` give what runs before and after the body,
 * and `leaveUnless` lets them end the loop.
 */
function writeRounds(
  context: Context,
  loop: Loop,
  head: string,
  writeTop: (leaveUnless: (test: Bool) => void) => void,
  writeBottom: (leaveUnless: (test: Bool) => void) => void,
): Flow {
  const { writer, variables, frame } = context;
  let exits: Flow = null;
  let repeats: Flow = null;
  const writeBreak = () => {
    writer.write('break;');
    exits = context.jump(exits);
  };
  const leaveUnless = (test: Bool) => context.writeIf(not(test), writeBreak);
  const writeContinue = () => {
    writeBottom(leaveUnless);
    writer.write('continue;');
    repeats = context.jump(repeats);
  };
  variables.enterLoop(context.key(loop));
  const top = variables.flow;
  const lines = writer.capture(() => {
    writeTop(leaveUnless);
    frame.targets.push({ writeBreak, writeContinue });
    context.statements([loop.body]);
    frame.targets.pop();
    if (variables.flow) writeBottom(leaveUnless);
  });
  writer.block(head, lines);
  variables.flow = context.jump(repeats);
  variables.repeatLoop(context.key(loop), top);
  return join(exits, top);
}

function writeCounted(context: Context, loop: acorn.ForStatement, count: Count): boolean {
  const { writer, bindings, variables } = context;
  const { counter, step } = count;
  const variable = bindings.get(counter);
  const start = variable && !('kind' in variable) ? variables.read(variable) : undefined;
  if (!variable || !start || !isInt(start)) return false;
  const end = context.at(count.bound, () =>
    endOf(context, count, start, iterationLimit(context, loop)),
  );
  if (!end) return false;

  const name = writer.introduce(writer.fresh(counter.identifier.name), 'i32');
  const { low, high } = start.range;
  const range =
    step > 0
      ? span(low, Math.max(low, end.range.high - 1))
      : span(Math.min(high, end.range.low + 1), high);
  const head = `for ${name} in ${start.int}..${end.int}${step === 1 ? '' : ` by ${step}`}`;
  const nothing = () => undefined;
  bindings.set(counter, whole(name, range));
  variables.flow = writeRounds(context, loop, head, nothing, nothing);
  bindings.set(counter, variable);
  return true;
}

function writeGeneral(context: Context, loop: Loop): void {
  const { variables } = context;
  const limit = iterationLimit(context, loop);
  const rounds =
    limit > 0 && variables.declare(`${context.key(loop)} rounds`, 'rounds', integer(0));
  const testsLast = loop.type === 'DoWhileStatement';
  const writeTest = (leaveUnless: (test: Bool) => void) => {
    if (loop.test) leaveUnless(condition(context, loop.test));
  };
  variables.flow = writeRounds(
    context,
    loop,
    'while true',
    (leaveUnless) => {
      if (rounds) {
        leaveUnless(toBool(binary('<', variables.read(rounds), integer(limit))));
        variables.store(rounds, binary('+', variables.read(rounds), integer(1)));
      }
      if (!testsLast) writeTest(leaveUnless);
    },
    (leaveUnless) => {
      if (testsLast) writeTest(leaveUnless);
      else if (loop.type === 'ForStatement' && loop.update) effect(context, loop.update);
    },
  );
}

export function writeLoop(context: Context, loop: Loop): void {
  if (loop.type === 'ForStatement') {
    if (loop.init?.type === 'VariableDeclaration') context.statements([loop.init]);
    else if (loop.init) effect(context, loop.init);
    const count = recognise(context, loop);
    if (count && writeCounted(context, loop, count)) return;
  }
  writeGeneral(context, loop);
}
