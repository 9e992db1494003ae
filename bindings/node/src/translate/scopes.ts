// Finds the declaration behind each name in a function, and where it is read and written.

import type * as acorn from 'acorn';
import { children, encloses, isFunction, type Node } from './syntax';

export class Declaration {
  /** Every identifier that names it, apart from those that declare it. */
  readonly uses: acorn.Identifier[] = [];
  /** Those that assign to it or to an element of it, and any later declarations of a `var`. */
  readonly writes: acorn.Identifier[] = [];
  /** Whether any of them assigns to the variable itself. */
  isReassigned = false;
  /** An inner function assigns to it, so any call may change it. */
  writtenByCalls = false;
  initializer?: Node;

  constructor(
    readonly kind: 'var' | 'block' | 'parameter' | 'function',
    readonly identifier: acorn.Identifier,
    readonly owner: acorn.Function,
    /** The block that holds the declaration, or the function that it declares. */
    readonly home: Node,
  ) {}

  /** Whether it holds one value wherever it can be seen. */
  get isFixed(): boolean {
    return this.writes.length === 0 && this.isBoundOnce;
  }

  /** Whether it names one value wherever it can be seen, though its elements may change. */
  get isBoundOnce(): boolean {
    if (this.isReassigned) return false;
    if (this.kind !== 'var') return true;
    const follows = (use: Node) => use.start > this.identifier.start && encloses(this.home, use);
    return this.uses.every(follows);
  }

  isWrittenIn(node: Node): boolean {
    return this.writtenByCalls || this.writes.some((write) => encloses(node, write));
  }
}

interface Scope {
  names: Map<string, Declaration>;
  node: Node;
  owner: acorn.Function;
  parent?: Scope;
}

/** The variables that a pattern or an assignment's left side changes, whole or by an element. */
function targets(node: Node | null, byElement = true): acorn.Identifier[] {
  const inner = (part: Node | null) => targets(part, byElement);
  switch (node?.type) {
    case 'Identifier':
      return [node];
    case 'MemberExpression':
      return byElement ? inner(node.object) : [];
    case 'AssignmentPattern':
      return inner(node.left);
    case 'ArrayPattern':
      return node.elements.flatMap(inner);
    case 'ObjectPattern':
      return node.properties.flatMap((p) => (p.type === 'Property' ? inner(p.value) : []));
    default:
      return [];
  }
}

class Resolver {
  readonly declarations = new Map<acorn.Node, Declaration>();
  /** Names may be used above their declarations, so they are looked up after the walk. */
  readonly mentions: { identifier: acorn.Identifier; scope: Scope }[] = [];
  readonly written = new Set<acorn.Identifier>();
  readonly reassigned = new Set<acorn.Identifier>();

  visitFunction(node: acorn.Function, parent?: Scope): void {
    const scope: Scope = { names: new Map(), node: node.body, owner: node, parent };
    for (const identifier of node.params.flatMap((parameter) => targets(parameter))) {
      this.declare(scope, new Declaration('parameter', identifier, node, node.body));
    }
    const body = node.body.type === 'BlockStatement' ? node.body.body : [node.body];
    for (const child of [...node.params, ...body]) this.visit(child, scope);
  }

  private visit(node: Node, scope: Scope): void {
    switch (node.type) {
      case 'Identifier':
        this.mentions.push({ identifier: node, scope });
        return;
      case 'MemberExpression':
        if (!node.computed) return this.visit(node.object, scope);
        break;
      case 'Property':
        return this.visit(node.value, scope);
      case 'FunctionDeclaration':
        if (node.id) this.declare(scope, new Declaration('function', node.id, scope.owner, node));
        break;
      case 'VariableDeclaration':
        this.declareVariables(node, scope);
        break;
      case 'AssignmentExpression':
      case 'UpdateExpression':
        this.noteWrites('left' in node ? node.left : node.argument);
        break;
      case 'BlockStatement':
      case 'ForStatement':
      case 'SwitchStatement':
        scope = { names: new Map(), node, owner: scope.owner, parent: scope };
        break;
    }
    if (isFunction(node)) return this.visitFunction(node, scope);
    for (const child of children(node)) this.visit(child, scope);
  }

  private noteWrites(target: Node): void {
    for (const identifier of targets(target)) this.written.add(identifier);
    for (const identifier of targets(target, false)) this.reassigned.add(identifier);
  }

  private declareVariables(node: acorn.VariableDeclaration, scope: Scope): void {
    const kind = node.kind === 'var' ? 'var' : 'block';
    // In `if (c) var a = 1;` the declaration does not run whenever its block does.
    const home = children(scope.node).includes(node) ? scope.node : node;
    let holder = scope;
    while (kind === 'var' && holder.parent?.owner === scope.owner) holder = holder.parent;
    for (const { id, init } of node.declarations) {
      for (const identifier of targets(id)) {
        if (holder.names.has(identifier.name)) {
          this.noteWrites(identifier);
          continue;
        }
        const declaration = new Declaration(kind, identifier, scope.owner, home);
        declaration.initializer = init ?? undefined;
        this.declare(holder, declaration);
      }
    }
  }

  private declare(scope: Scope, declaration: Declaration): void {
    scope.names.set(declaration.identifier.name, declaration);
    this.declarations.set(declaration.identifier, declaration);
  }
}

function lookUp(scope: Scope | undefined, name: string): Declaration | undefined {
  return scope && (scope.names.get(name) ?? lookUp(scope.parent, name));
}

/** Maps each identifier in the function to its declaration. Free names are left out. */
export function resolveNames(root: acorn.Function): Map<acorn.Node, Declaration> {
  const resolver = new Resolver();
  resolver.visitFunction(root);
  for (const { identifier, scope } of resolver.mentions) {
    const declaration = lookUp(scope, identifier.name);
    if (!declaration || declaration.identifier === identifier) continue;
    resolver.declarations.set(identifier, declaration);
    declaration.uses.push(identifier);
    if (resolver.written.has(identifier)) {
      declaration.writes.push(identifier);
      declaration.isReassigned ||= resolver.reassigned.has(identifier);
      declaration.writtenByCalls ||= scope.owner !== declaration.owner;
    }
  }
  return resolver.declarations;
}
