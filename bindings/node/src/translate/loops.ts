// Loops. One that counts to a fixed bound becomes `for`, whose counter the engine can follow.

import type * as acorn from 'acorn';
import type { Context } from './context';
import { toBool, toNumber, truncate } from './conversions';
import { condition, effect } from './expressions';
import { isLocal } from './local-arrays';
import { callMath } from './math';
import { binary, not, select } from './operators';
import { span, within } from './range';
import type { Declaration } from './scopes';
import { breaksOut, contains, encloses, mayHaveEffects, type Node } from './syntax';
import { constantOf, doubleOf, integer, isInt, needsDouble, whole } from './value';
import { type Bool, type Numeric, type Whole } from './value';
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

/** An element of a kernel's own typed array, which may be written under any other name. */
function readsLocal(context: Context, node: Node): boolean {
  if (node.type !== 'MemberExpression' || !node.computed) return false;
  return contains(node.object, (inner) => {
    const declaration = context.declarationOf(inner);
    const binding = declaration && context.bindings.get(declaration);
    const value = binding && ('kind' in binding ? binding : context.variables.read(binding));
    return !!value && (value.kind === 'vector' ? value.items : [value]).some(isLocal);
  });
}

/** The parts of a loop that run in each round. */
function roundOf(loop: Loop): Node[] {
  return [loop.test, 'update' in loop && loop.update, loop.body].filter((part) => !!part);
}

function isInvariant(context: Context, node: Node, loop: Loop): boolean {
  const repeated = roundOf(loop);
  const changes = (inner: Node) => {
    const declaration = context.declarationOf(inner);
    return repeated.some((part) => declaration?.isWrittenIn(part)) || readsLocal(context, inner);
  };
  return !mayHaveEffects(node) && !contains(node, changes);
}

/** What an assignment adds to its variable, and with which sign, if no round changes that. */
function amountOf(
  context: Context,
  node: acorn.AssignmentExpression,
  loop: Loop,
): [Node, number] | undefined {
  let [operator, amount]: [string, Node] = [node.operator, node.right];
  if (operator === '=' && amount.type === 'BinaryExpression') {
    if (context.declarationOf(amount.left) !== context.declarationOf(node.left)) return undefined;
    [operator, amount] = [`${amount.operator}=`, amount.right];
  }
  if (!/^[+-]=$/.test(operator) || !isInvariant(context, amount, loop)) return undefined;
  return [amount, operator === '+=' ? 1 : -1];
}

/** The variable that a loop's update changes, and the constant that it adds. */
function stepOf(context: Context, loop: acorn.ForStatement): [Node, number] | undefined {
  const { update } = loop;
  if (update?.type === 'UpdateExpression')
    return [update.argument, update.operator === '++' ? 1 : -1];
  if (update?.type !== 'AssignmentExpression') return undefined;
  const [amount, sign = 1] = amountOf(context, update, loop) ?? [];
  if (!amount) return undefined;
  const value = context.expression(amount);
  const size = isInt(value) ? constantOf(value) : undefined;
  return size ? [update.left, sign * size] : undefined;
}

/**
 * Whether nothing reads what `loop` leaves in its counter. Each use must be in a `for` that first
 * sets the counter, and that is not around `loop`.
 */
function diesWithLoop(context: Context, counter: Declaration, loop: Node): boolean {
  const isSetter = (inner: Node) =>
    inner === counter.identifier || counter.writes.includes(inner as acorn.Identifier);
  const covers = (other: Node, use: Node) => {
    if (other.type !== 'ForStatement' || !other.init || !encloses(other, use)) return false;
    if (other !== loop && encloses(other, loop)) return false;
    const { init } = other;
    const sets = (part: Node): boolean => {
      if (part.type === 'SequenceExpression') return part.expressions.some(sets);
      if (part.type === 'VariableDeclaration') return part.declarations.some(sets);
      if (part.type === 'VariableDeclarator') return !!part.init && isSetter(part.id);
      return part.type === 'AssignmentExpression' && part.operator === '=' && isSetter(part.left);
    };
    return sets(init) && (isSetter(use) || !encloses(init, use));
  };
  if (counter.kind === 'block' && counter.home === loop) return true;
  const { body } = context.frame.callee.node;
  return counter.uses.every((use) => contains(body, (other) => covers(other, use)));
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
  if (!isInvariant(context, bound, loop) || !diesWithLoop(context, counter, loop)) return undefined;
  return { counter, comparison, bound, step };
}

/** Where the counter stops when nothing shows that its bound fits an i32. */
const FAR = 2 ** 30;
const TOO_FAR =
  "a loop's counter reached 2^30 with a bound that is not a 32-bit integer; write the bound as `bound | 0`, or use a while loop";

interface End {
  /** The first value that the counter does not take. */
  value: Whole;
  /** It was cut off just beyond FAR, so a loop that gets that far must stop the run. */
  isCut: boolean;
}

function endOf(context: Context, count: Count, start: Whole, limit: number): End | undefined {
  const { comparison, step } = count;
  const math = (name: string, ...values: Numeric[]) =>
    toNumber(callMath(context.writer, name, values));
  const isInclusive = comparison.endsWith('=');
  const nearer = step > 0 ? 'min' : 'max';
  let end = toNumber(context.expression(count.bound));
  end = math(isInclusive === step > 0 ? 'floor' : 'ceil', end);
  const isCut = !isInt(end);
  if (!isInt(end)) {
    // A constant or an argument that may be this large is meant to be.
    const isMeant =
      constantOf(end) !== undefined ||
      (needsDouble(end) && context.surroundings.isUniform(doubleOf(end)));
    if (isMeant || Math.abs(step) > 2 ** 20) return undefined;
    const last = Math.sign(step) * (FAR + 2 ** 21);
    const bound = context.writer.freeze(end, 'bound');
    if (!within(start.range, span(-FAR, FAR))) {
      const runs = toBool(binary(comparison, start, bound)).code;
      const isNear = `${start.int} > -${FAR} && ${start.int} < ${FAR}`;
      context.writer.write(`assert ${isNear} || !${runs}, "${TOO_FAR}";`);
    }
    // A NaN fails the test, and then the loop makes no round.
    const isAhead = toBool(binary(step > 0 ? '>' : '<', bound, integer(-last)));
    const clamped = select(isAhead, math(nearer, bound, integer(last)), integer(-last));
    end = whole(truncate(clamped).int, span(-last, last));
  }
  if (isInclusive) end = toNumber(binary('+', end, integer(Math.sign(step))));
  if (limit > 0) end = math(nearer, end, toNumber(binary('+', start, integer(limit * step))));
  return isInt(end) ? { value: end, isCut } : undefined;
}

/**
 * Writes a loop's block. `writeTop` and `writeBottom` give what runs before and after the body,
 * and `leaveUnless` lets them end the loop.
 */
function writeRounds(
  context: Context,
  loop: Loop,
  head: string,
  mostRounds: number,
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
  variables.enterLoop(context.key(loop), loop, mostRounds);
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
  if (!variable || !start || !isInt(start) || start.signedZero) return false;
  const found = context.at(count.bound, () =>
    endOf(context, count, start, iterationLimit(context, loop)),
  );
  if (!found) return false;
  const { value: end, isCut } = found;

  const name = writer.introduce(writer.fresh(counter.identifier.name), 'i32');
  const { low, high } = start.range;
  const range =
    step > 0
      ? span(low, Math.max(low, end.range.high - 1))
      : span(Math.min(high, end.range.low + 1), high);
  const head = `for ${name} in ${start.int}..${end.int}${step === 1 ? '' : ` by ${step}`}`;
  const mostRounds = Math.floor((range.high - range.low) / Math.abs(step)) + 1;
  // Without a `break`, only the end need be checked, which leaves the rounds as fast as any others.
  const breaks = breaksOut(loop.body);
  const check = (code: string) =>
    writer.write(`assert ${code} ${step > 0 ? '<= ' : '>= -'}${FAR}, "${TOO_FAR}";`);
  const writeTop = () => {
    if (isCut && breaks) check(name);
  };
  bindings.set(counter, whole(name, range));
  variables.flow = writeRounds(context, loop, head, mostRounds, writeTop, () => undefined);
  bindings.set(counter, variable);
  if (isCut && !breaks) check(end.int);
  return true;
}

/** Notes the variables in a test that the loop moves by fixed amounts. In f32 they could stall. */
function noteCounters(context: Context, loop: Loop, test: Node): void {
  if (test.type !== 'BinaryExpression' && test.type !== 'LogicalExpression') return;
  for (const side of [test.left, test.right]) {
    if (test.type === 'LogicalExpression') noteCounters(context, loop, side);
    const counter = context.declarationOf(side);
    const variable = counter && context.bindings.get(counter);
    if (!variable || 'kind' in variable) continue;
    const isStep = (write: Node, part: Node) =>
      contains(
        part,
        (node) =>
          node.type === 'AssignmentExpression' &&
          node.left === write &&
          !!amountOf(context, node, loop),
      );
    const steps = roundOf(loop).flatMap((part) =>
      counter.writes.filter((write) => encloses(part, write)).map((write) => isStep(write, part)),
    );
    if (steps.length > 0 && steps.every(Boolean)) context.lessons.note('counter', variable.key);
  }
}

function writeGeneral(context: Context, loop: Loop): void {
  const { variables } = context;
  if (loop.test) noteCounters(context, loop, loop.test);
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
    limit || Infinity,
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
