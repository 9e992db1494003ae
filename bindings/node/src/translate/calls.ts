// Calls of the user's functions. Each is translated for its own arguments, so that whole numbers,
// constants and arrays pass through it as if its body stood in the caller.

import type * as acorn from 'acorn';
import { load } from './arrays';
import type { Context, Frame } from './context';
import { toBool, toNumber, truncate } from './conversions';
import { fill } from './local-arrays';
import { callMath } from './math';
import { initialise } from './members';
import { Refusal } from './source';
import { contains, type Node } from './syntax';
import { NOTHING, refuse, type UserFunction, type Value } from './value';
import type { Flow } from './variables';
import { LEAVE } from './writer';

/** Applies one of gpu.js's type names, as given in `argumentTypes` or `returnType`. */
export function coerce(context: Context, value: Value, type: string | null | undefined): Value {
  if (value.kind === 'unusable') return value;
  // gpu.js's cpu mode passes numbers on as they are.
  if (context.precision.doubles && (type === 'Integer' || type === 'Boolean')) return value;
  if (type === 'Integer') return truncate(value);
  if (type === 'Boolean') return toBool(value);
  if (value.kind === 'bool' && (type === 'Number' || type === 'Float')) return toNumber(value);
  const length = /^Array\((\d)\)$/.exec(type ?? '')?.[1];
  return length ? load(value, Number(length)) : value;
}

/** A function's statements. An arrow function's expression is one `return`. */
export function bodyOf({ body }: acorn.Function): Node[] {
  if (body.type === 'BlockStatement') return body.body;
  return [{ type: 'ReturnStatement', argument: body, start: body.start, end: body.end }];
}

/** Binds the parameters of the present frame's function, and translates its body. */
export function writeBody(context: Context, values: Value[]): void {
  const { node, source, argumentTypes } = context.frame.callee;
  node.params.forEach((parameter, i) => {
    context.at(parameter, () => {
      initialise(context, parameter, coerce(context, values[i] ?? NOTHING, argumentTypes?.[i]));
    });
  });
  for (const declaration of new Set(source.declarations.values())) {
    if (declaration.owner !== node || declaration.kind !== 'var' || declaration.isFixed) continue;
    const { identifier } = declaration;
    const hoisted = context.variables.declare(context.key(identifier), identifier.name);
    context.bindings.set(declaration, hoisted);
  }
  context.statements(bodyOf(node));
}

function returnsEarly(node: acorn.Function): boolean {
  const isReturn = (inner: Node) => inner.type === 'ReturnStatement';
  return bodyOf(node).some((statement) => !isReturn(statement) && contains(statement, isReturn));
}

function writeInPlace(context: Context, frame: Frame, values: Value[]): Value {
  let result: Value = NOTHING;
  let arrivals: Flow = null;
  frame.writeReturn = (value) => {
    if (value) result = context.writer.freeze(coerce(context, value, frame.callee.returnType));
    arrivals = context.jump(arrivals);
  };
  writeBody(context, values);
  context.variables.flow = context.jump(arrivals);
  return result;
}

/** The language leaves a block early only by `return`, so such a body becomes a function. */
function writeAsFunction(context: Context, frame: Frame, values: Value[]): Value {
  const { writer, variables } = context;
  const result = variables.declare(`${frame.path} result`, 'result');
  let arrivals: Flow = null;
  let returnedValues = 0;
  frame.writeReturn = (value) => {
    if (value && value !== NOTHING) {
      variables.store(result, coerce(context, value, frame.callee.returnType));
      returnedValues++;
    }
    writer.write(LEAVE);
    arrivals = context.jump(arrivals);
  };
  writer.lift(frame.callee.node.id?.name ?? 'function', () => {
    writeBody(context, values);
    if (variables.flow) writer.write(LEAVE);
  });
  variables.flow = context.jump(arrivals);
  return returnedValues > 0 ? variables.read(result) : NOTHING;
}

function callUser(context: Context, node: Node, callee: UserFunction, values: Value[]): Value {
  const caller = context.frame;
  for (let frame: Frame | undefined = caller; frame; frame = frame.caller) {
    if (frame.callee.node === callee.node) throw new Refusal('a kernel cannot use recursion');
  }
  const missing = callee.node.params[values.length] as Node | undefined;
  if (missing && missing.type !== 'AssignmentPattern') {
    const reason = `the call of this function passes only ${values.length} of its arguments`;
    values = callee.node.params.map((_, i) => values[i] ?? { ...NOTHING, reason });
  }
  const frozen = values.map((value) => context.writer.freeze(value));
  const path = context.key(node);
  const frame: Frame = { callee, caller, path, targets: [], writeReturn: () => undefined };
  context.frame = frame;
  const write = returnsEarly(callee.node) ? writeAsFunction : writeInPlace;
  const result = write(context, frame, frozen);
  context.frame = caller;
  const record = context.surroundings.recorded.get(callee);
  if (record) context.variables.store(record, result);
  return result;
}

export function call(context: Context, node: Node, callee: Value, values: Value[]): Value {
  if (callee.kind === 'function') return callUser(context, node, callee, values);
  if (callee.kind !== 'built-in') refuse(callee, 'a function');
  if (callee.receiver) return fill(context.writer, callee.receiver, values);
  if (callee.name === 'random') return context.surroundings.drawRandom();
  if (callee.name !== 'color') return callMath(context.writer, callee.name, values);
  context.surroundings.setColor(values);
  return NOTHING;
}
