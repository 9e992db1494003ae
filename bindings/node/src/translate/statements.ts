// Statements, apart from loops.

import type * as acorn from 'acorn';
import type { Context } from './context';
import { toBool } from './conversions';
import { condition, effect, initialValue } from './expressions';
import { writeLoop } from './loops';
import { initialise } from './members';
import { binary } from './operators';
import { Refusal } from './source';
import { breaksOut, describeSyntax, type Node } from './syntax';
import { bool, NOTHING, type Bool } from './value';
import type { Flow } from './variables';

/** What runs from a case on: its statements and those it falls into, without the final `break`. */
function armFrom(cases: acorn.SwitchCase[], first: number): Node[] {
  const unwrap = (node: Node): Node[] =>
    node.type === 'BlockStatement' ? node.body.flatMap(unwrap) : [node];
  const following = cases.slice(first).flatMap((each) => each.consequent.flatMap(unwrap));
  const end = following.findIndex((statement) => statement.type === 'BreakStatement');
  return end < 0 ? following : following.slice(0, end);
}

/** The language cannot leave an `if`, so a `break` inside one sets a flag that guards the rest. */
function writeArm(context: Context, arm: Node[]): void {
  if (!arm.some(breaksOut)) return context.statements(arm);
  const { writer, variables, frame } = context;
  const left = writer.fresh('left');
  let exits: Flow = null;
  writer.variable(left, 'bool', 'false');
  frame.targets.push({
    writeBreak() {
      writer.assign([left], 'true');
      exits = context.jump(exits);
    },
    unlessLeft: (emit) => writer.block(`if !${left}`, writer.capture(emit)),
  });
  context.statements(arm);
  frame.targets.pop();
  variables.flow = context.jump(exits);
}

/** A chain of `if`s. Cases with no statements share the arm of the case below. */
function writeSwitch(context: Context, { discriminant, cases }: acorn.SwitchStatement): void {
  const subject = context.writer.freeze(context.expression(discriminant));
  const matches = (test: Node): Bool =>
    context.at(test, () => toBool(binary('==', subject, context.expression(test))));
  const writeFrom = (first: number): void => {
    if (first === cases.length) {
      const otherwise = cases.findIndex((each) => !each.test);
      if (otherwise >= 0) writeArm(context, armFrom(cases, otherwise));
      return;
    }
    let last = first;
    while (last < cases.length - 1 && cases[last].consequent.length === 0) last++;
    const tests = cases
      .slice(first, last + 1)
      .flatMap(({ test }) => (test ? matches(test).code : []));
    if (tests.length === 0) return writeFrom(last + 1);
    context.writeIf(
      bool(tests.join(' || ')),
      () => writeArm(context, armFrom(cases, last)),
      () => writeFrom(last + 1),
    );
  };
  writeFrom(0);
}

function writeJump(context: Context, node: acorn.BreakStatement | acorn.ContinueStatement): void {
  const { targets } = context.frame;
  if (node.type === 'BreakStatement') targets.at(-1)?.writeBreak();
  else targets.findLast((target) => 'writeContinue' in target)?.writeContinue?.();
}

function writeStatement(context: Context, node: Node): void {
  switch (node.type) {
    case 'EmptyStatement':
    case 'DebuggerStatement':
    case 'FunctionDeclaration':
      return;
    case 'BlockStatement':
      return statements(context, node.body);
    case 'ExpressionStatement':
      return effect(context, node.expression);
    case 'VariableDeclaration':
      for (const { id, init } of node.declarations) {
        if (!init && node.kind === 'var' && !context.declarationOf(id)?.isFixed) continue;
        initialise(context, id, init ? initialValue(context, id, init) : NOTHING);
      }
      return;
    case 'IfStatement':
      return context.writeIf(
        condition(context, node.test),
        () => statements(context, [node.consequent]),
        () => statements(context, node.alternate ? [node.alternate] : []),
      );
    case 'SwitchStatement':
      return writeSwitch(context, node);
    case 'ForStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return writeLoop(context, node);
    case 'BreakStatement':
    case 'ContinueStatement':
      return writeJump(context, node);
    case 'ReturnStatement':
      return context.frame.writeReturn(node.argument ? context.expression(node.argument) : NOTHING);
    default:
      throw new Refusal(`this ${describeSyntax(node)} cannot be used in a kernel`);
  }
}

export function statements(context: Context, nodes: Node[]): void {
  const target = context.frame.targets.at(-1);
  for (const [i, node] of nodes.entries()) {
    if (!context.variables.flow) return;
    context.at(node, () => writeStatement(context, node));
    if (target?.unlessLeft && i < nodes.length - 1 && breaksOut(node)) {
      return target.unlessLeft(() => statements(context, nodes.slice(i + 1)));
    }
  }
}
