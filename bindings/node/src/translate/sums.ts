// Running sums. An f32 stops growing at 2^24 times its terms, and drifts long before that, so a sum
// of many terms is kept as an f64. Each term, and each use of the sum, is still an f32.

import type * as acorn from 'acorn';
import type { Context } from './context';
import { toNumber } from './conversions';
import { binary } from './operators';
import type { Declaration } from './scopes';
import { contains, encloses, mayHaveEffects, type Node } from './syntax';
import { doubleOf, unroundedOf, type Value } from './value';

/** Up to here an f32 sum is right to about a thousandth at worst. */
const MANY_TERMS = 2 ** 16;

/** `sum += a`, `sum = sum + a - b` or `sum = a + sum` */
interface Addition {
  /** The identifiers that name the sum. */
  names: Node[];
  terms: { operator: string; node: Node }[];
}

function additionOf(context: Context, sum: Declaration, node: Node): Addition | undefined {
  const isSum = (side: Node) => context.declarationOf(side) === sum;
  if (node.type !== 'AssignmentExpression' || !isSum(node.left)) return undefined;
  const { left, operator } = node;
  if (/^[+-]=$/.test(operator)) {
    return { names: [left], terms: [{ operator: operator[0], node: node.right }] };
  }
  const terms: Addition['terms'] = [];
  let rest: Node = node.right;
  while (operator === '=' && rest.type === 'BinaryExpression' && /^[+-]$/.test(rest.operator)) {
    const isSwapped: boolean =
      rest.operator === '+' && isSum(rest.right) && !mayHaveEffects(rest.left);
    terms.unshift({ operator: rest.operator, node: isSwapped ? rest.left : rest.right });
    rest = isSwapped ? rest.right : rest.left;
  }
  return terms.length > 0 && isSum(rest) ? { names: [left, rest], terms } : undefined;
}

/**
 * Whether the loop only adds to the variable and compares it. Any other use may rely on its
 * rounding, as a compensated sum does, or put the conversions in the way of the next round.
 */
function isOnlySummed(context: Context, sum: Declaration, loop: Node): boolean {
  const allowed = new Set<Node>();
  contains(loop, (node) => {
    const isComparison = node.type === 'BinaryExpression' && /^[<>]=?$/.test(node.operator);
    const names = isComparison ? [node.left, node.right] : additionOf(context, sum, node)?.names;
    for (const name of names ?? []) allowed.add(name);
    return false;
  });
  return sum.uses.every((use) => allowed.has(use) || !encloses(loop, use));
}

/** The value that an assignment gives a long sum, or nothing if it is any other assignment. */
export function addToSum(context: Context, node: acorn.AssignmentExpression): Value | undefined {
  const { variables, lessons, writer } = context;
  const sum = context.declarationOf(node.left);
  const variable = sum && context.bindings.get(sum);
  if (!context.precision.widensSums || !variable || 'kind' in variable) return undefined;
  const addition = additionOf(context, sum, node);
  const [loop, rounds] = variables.loopsAround(variable);
  if (!addition || !loop || rounds <= MANY_TERMS || !encloses(loop, node)) return undefined;
  if (!variables.isPlainFloat(variable) || !isOnlySummed(context, sum, loop)) return undefined;
  lessons.note('sum', variable.key);
  let total = toNumber(variables.read(variable));
  let code = unroundedOf(total);
  for (const { operator, node: term } of addition.terms) {
    if (mayHaveEffects(term))
      [total, code] = [writer.freeze(total), writer.keep('sum', 'f64', code)];
    const amount = toNumber(context.expression(term));
    total = toNumber(context.rounded(binary(operator, total, amount)));
    code = `(${code} ${operator} ${doubleOf(amount)})`;
  }
  return total.kind === 'real' ? { ...total, sum: code } : total;
}
