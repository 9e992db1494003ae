// Names, properties and elements: reading them, assigning to them and destructuring.

import type * as acorn from 'acorn';
import { isArray, lengthOf, ofChosen, settle, subscript } from './arrays';
import type { Context } from './context';
import { toBool, toIndex } from './conversions';
import { isLocal, writeElement } from './local-arrays';
import { mathMember } from './math';
import { binary, select } from './operators';
import { Refusal } from './source';
import { describeSyntax, mayHaveEffects, type Node } from './syntax';
import {
  constantOf,
  integer,
  isUndefined,
  type ArrayValue,
  literal,
  NOTHING,
  refuse,
  vector,
  type Namespace,
  type Value,
  type Vector,
} from './value';
import { item, type Variable } from './variables';

export const THIS: Namespace = { kind: 'namespace', name: 'this' };

const GLOBALS = new Map<string, Value>([
  ['Math', { kind: 'namespace', name: 'Math' }],
  ['Infinity', literal(Infinity)],
  ['NaN', literal(NaN)],
  ['undefined', NOTHING],
]);

const COMPONENTS = new Map(Object.entries({ r: 0, g: 1, b: 2, a: 3, x: 0, y: 1, z: 2, w: 3 }));

const ONLY_ITS_OWN = 'a kernel can assign only to its own variables and arrays';

/** A property's name, or the value in brackets. */
type Key = string | Value;

function freeName(context: Context, name: string): Value | undefined {
  const { functions, constants } = context.surroundings;
  return functions.get(name) ?? GLOBALS.get(name) ?? constants.get(name);
}

export function identifier(context: Context, node: acorn.Identifier): Value {
  const declaration = context.declarationOf(node);
  if (declaration?.kind === 'function') {
    return { kind: 'function', source: context.source, node: declaration.home as acorn.Function };
  }
  const binding = declaration ? context.bindings.get(declaration) : freeName(context, node.name);
  if (binding) return 'kind' in binding ? binding : context.variables.read(binding);
  throw new Refusal(
    declaration
      ? `"${node.name}" is used before its declaration`
      : `Identifier "${node.name}" is not defined; a kernel sees only its arguments, ` +
          'this.constants and added functions',
  );
}

function namespaceMember(context: Context, { name }: Namespace, key: string): Value {
  const { thread, output, constants } = context.surroundings;
  let value: Value | undefined;
  if (name === 'Math') value = mathMember(key);
  else if (name === 'this.constants') value = constants.get(key);
  else if (name !== 'this') {
    if (/^[xyz]$/.test(key)) value = (name === 'this.thread' ? thread : output)[key];
  } else if (key === 'color') value = { kind: 'built-in', name: key };
  else if (key === 'thread' || key === 'output' || key === 'constants') {
    value = { kind: 'namespace', name: `this.${key}` };
  }
  if (!value) throw new Refusal(`${name}.${key} is not defined`);
  return value;
}

function position(key: Key): Value {
  if (typeof key !== 'string') return key;
  const component = COMPONENTS.get(key);
  if (component === undefined) throw new Refusal(`arrays in a kernel have no property "${key}"`);
  return integer(component);
}

/** The item that a key is sure to choose, if there is one. Like every index it is clamped. */
function fixedPosition({ items }: Vector, key: Key): number | undefined {
  const index = constantOf(toIndex(position(key)));
  return index === undefined ? undefined : Math.min(Math.max(index, 0), items.length - 1);
}

export function member(context: Context, object: Value, key: Key): Value {
  if (object.kind === 'namespace' && typeof key === 'string') {
    return namespaceMember(context, object, key);
  }
  if (object.kind === 'slice' || object.kind === 'choice') {
    if (key === 'fill' && isLocal(object)) {
      return { kind: 'built-in', name: key, receiver: context.writer.freeze(object) };
    }
    if (key !== 'length') return subscript(object, toIndex(position(key)));
    return ofChosen(object, (slice) => {
      const axis = slice.indices.length;
      return axis < slice.extents.length
        ? lengthOf(slice, axis)
        : refuse(settle(slice), 'an array');
    });
  }
  if (object.kind !== 'vector') refuse(object, 'an array');
  if (key === 'length') return integer(object.items.length);
  const fixed = fixedPosition(object, key);
  if (fixed !== undefined) return object.items[fixed];
  const index = context.writer.freeze(toIndex(position(key)));
  return object.items.reduceRight((later, each, i) =>
    select(toBool(binary('<=', index, integer(i))), each, later),
  );
}

function keyOf(context: Context, node: Node, computed: boolean): Key {
  if (!computed && node.type === 'Identifier') return node.name;
  if (node.type === 'Literal' && typeof node.value === 'string') return node.value;
  return context.expression(node);
}

/** Bundlers turn `f(x)` into `module.f(x)`, and `this` into a name from outside the function. */
function bundledMember(context: Context, node: acorn.MemberExpression): Value | undefined {
  const { object, property } = node;
  if (object.type !== 'Identifier' || property.type !== 'Identifier') return undefined;
  if (node.computed || context.declarationOf(object)) return undefined;
  if (freeName(context, object.name)) return undefined;
  if (/^(thread|output|constants|color)$/.test(property.name)) {
    return namespaceMember(context, THIS, property.name);
  }
  return context.surroundings.functions.get(property.name);
}

/** It leaves a slice unread, because more indices may follow. */
export function memberExpression(context: Context, node: acorn.MemberExpression): Value {
  const bundled = bundledMember(context, node);
  if (bundled) return bundled;
  let object =
    node.object.type === 'MemberExpression'
      ? memberExpression(context, node.object)
      : context.expression(node.object);
  if (mayHaveEffects(node.property)) object = context.writer.freeze(object);
  return member(context, object, keyOf(context, node.property, node.computed));
}

/** Something that can be assigned, with its indices already evaluated. */
export interface Place {
  read(): Value;
  /** Returns the value of the assignment. */
  write(value: Value): Value;
  variable?: Variable;
}

function variablePlace(context: Context, variable: Variable): Place {
  return {
    variable,
    read: () => context.variables.read(variable),
    write(value) {
      context.variables.store(variable, value);
      return context.variables.read(variable);
    },
  };
}

/** A place that converts what it is given. The assignment's own value is the one before that. */
function convertingPlace(
  context: Context,
  read: () => Value,
  write: (value: Value) => void,
): Place {
  return {
    read,
    write(given) {
      const value = context.writer.freeze(given);
      write(value);
      return value;
    },
  };
}

function localPlace(context: Context, node: acorn.MemberExpression, given: ArrayValue): Place {
  const array = context.writer.freeze(given);
  const key = position(keyOf(context, node.property, node.computed));
  const index = context.writer.freeze(toIndex(key));
  return convertingPlace(
    context,
    () => settle(subscript(array, index)),
    (value) => writeElement(context.writer, array, index, value),
  );
}

function elementPlace(context: Context, node: acorn.MemberExpression): Place {
  const isName = node.object.type === 'Identifier';
  const named = isName ? context.expression(node.object) : NOTHING;
  if (isLocal(named)) return localPlace(context, node, named);
  const parent = place(context, node.object);
  const held = parent.read();
  if (isLocal(held)) return localPlace(context, node, held);
  const whole = (): Vector => {
    const value = parent.read();
    if (isArray(value)) throw new Refusal(ONLY_ITS_OWN);
    return value.kind === 'vector' ? value : refuse(value, 'an Array(2), Array(3) or Array(4)');
  };
  const key = position(keyOf(context, node.property, node.computed));
  const fixed = fixedPosition(whole(), key);
  if (parent.variable && fixed !== undefined) {
    const inner = variablePlace(context, item(parent.variable, fixed));
    if (!context.precision.doubles) return inner;
    const write = (value: Value) => inner.write(context.asItem(value));
    return { ...convertingPlace(context, () => inner.read(), write), variable: inner.variable };
  }
  const index = context.writer.freeze(toIndex(key));
  const isChosen = (i: number) => toBool(binary('==', index, integer(i)));
  return convertingPlace(
    context,
    () => member(context, whole(), index),
    (value) => {
      const stored = context.asItem(value);
      parent.write(vector(whole().items.map((old, i) => select(isChosen(i), stored, old))));
    },
  );
}

export function place(context: Context, node: Node): Place {
  if (node.type === 'MemberExpression') return elementPlace(context, node);
  const declaration = context.declarationOf(node);
  const binding = declaration && context.bindings.get(declaration);
  if (binding && !('kind' in binding)) return variablePlace(context, binding);
  context.expression(node); // which names an undefined variable
  throw new Refusal(ONLY_ITS_OWN);
}

type Bind = (target: Node, value: Value) => void;

/** Calls `bind` for each name or place in a pattern, with its part of `given`. */
export function destructure(context: Context, pattern: Node, given: Value, bind: Bind): void {
  if (pattern.type === 'AssignmentPattern') {
    const value = isUndefined(given) ? context.expression(pattern.right) : given;
    return destructure(context, pattern.left, value, bind);
  }
  if (pattern.type !== 'ArrayPattern' && pattern.type !== 'ObjectPattern') {
    if (pattern.type !== 'RestElement') return context.at(pattern, () => bind(pattern, given));
    throw new Refusal(`a ${describeSyntax(pattern)} cannot be used in a kernel`);
  }
  const value = context.writer.freeze(given);
  const descend = (target: Node, key: Key) =>
    context.at(target, () => {
      destructure(context, target, settle(member(context, value, key)), bind);
    });
  if (pattern.type === 'ArrayPattern') {
    pattern.elements.forEach((element, i) => element && descend(element, integer(i)));
    return;
  }
  for (const property of pattern.properties) {
    if (property.type === 'RestElement') destructure(context, property, value, bind);
    else descend(property.value, keyOf(context, property.key, property.computed));
  }
}

/** Gives the names of a declaration or a parameter their first values. */
export function initialise(context: Context, pattern: Node, given: Value): void {
  destructure(context, pattern, given, (target, value) => {
    const declaration = context.declarationOf(target);
    if (!declaration) throw new Refusal('expected a name');
    const { name } = declaration.identifier;
    if (declaration.isFixed || (declaration.isBoundOnce && isLocal(value))) {
      context.bindings.set(declaration, context.writer.freeze(value, name));
    } else if (declaration.kind === 'var' || declaration.identifier !== target) {
      place(context, target).write(value);
    } else {
      context.bindings.set(
        declaration,
        context.variables.declare(context.key(target), name, value),
      );
    }
  });
}
