// Typed arrays that a kernel makes, each of which belongs to one thread.
//
// Each `new` has its storage at the top of the kernel, so names for it can be passed around freely.

import type * as acorn from 'acorn';
import { isArray, isInside, load, settle, slicesOf, subscript, TYPED_ARRAYS } from './arrays';
import { lengthOf, ofChosen } from './arrays';
import type { Context } from './context';
import { toFloat32Code, toIndex, toInt32, toNumber, truncate } from './conversions';
import type { Lessons } from './lessons';
import { callMath } from './math';
import { binary, select } from './operators';
import { I32, span } from './range';
import { Refusal } from './source';
import type { Node } from './syntax';
import { constantOf, doubleOf, integer, NOTHING, refuse, whole } from './value';
import type { ArrayValue, Bool, ElementType, Slice, Value, Whole } from './value';
import type { Writer } from './writer';

/** The storage of all of a kernel's typed arrays. */
export class LocalStorage {
  readonly declarations: string[] = [];

  /** `scalars` has the names that are the same in every thread. */
  constructor(
    private readonly writer: Writer,
    private readonly lessons: Lessons,
    private readonly scalars: Set<string>,
  ) {}

  allocate(key: string, type: ElementType, length: Whole): [string, Whole] {
    const { arrays } = this.lessons;
    if (!arrays.includes(key)) arrays.push(key);
    const name = `local${arrays.indexOf(key)}`;
    const code = this.writer.expand(length.int, this.scalars);
    if (code === undefined) {
      throw new Refusal(
        "a typed array's length can depend only on constants, numbers passed to the kernel, " +
          'and the sizes of arrays and of the output',
      );
    }
    // Reads are clamped, so even an empty array has an element.
    const fixed = constantOf(length);
    const size = fixed === undefined ? `max(${code}, 1)` : Math.max(fixed, 1);
    const shape = `${type}[${fixed === undefined ? `${name}_own` : size}]`;
    const declaration = `var ${name}: ${type}[${size}];`;
    if (!this.declarations.includes(declaration)) this.declarations.push(declaration);
    return [this.writer.introduceAtTop(name, shape), whole(code, length.range)];
  }
}

export function isLocal(value: Value): value is ArrayValue & { readonly isLocal?: true } {
  return isArray(value) && slicesOf(value).every(({ local }) => local);
}

/** The code of the value, converted as the array's class converts it. */
function elementCode({ type, local }: Slice, value: Value): string {
  if (type === 'f32') return toFloat32Code(value);
  if (type === 'f64') return doubleOf(toNumber(value));
  if (type === 'u32') return `u32(${toInt32(value).int})`;
  if (local?.className === 'Uint8ClampedArray') {
    return `i32(round(clamp(real(${toNumber(value).real}), 0, 255)))`;
  }
  const { low, high } = TYPED_ARRAYS.get(local?.className ?? '')?.range ?? I32;
  if (high === I32.high) return toInt32(value).int;
  const wrapped = binary('&', binary('-', toInt32(value), integer(low)), integer(high - low));
  return toInt32(binary('+', wrapped, integer(low))).int;
}

/** Writes `emit` for whichever slice the array turns out to be. */
function forChosen(writer: Writer, array: ArrayValue, emit: (slice: Slice) => void): void {
  if (array.kind === 'slice') return emit(array);
  const [first, second] = [array.first, array.second].map((side) =>
    writer.capture(() => forChosen(writer, side, emit)),
  );
  writer.block(`if ${array.test.code}`, first, second);
}

/** As in JavaScript, a write outside the array does nothing. */
export function writeElement(writer: Writer, array: ArrayValue, index: Whole, value: Value): void {
  forChosen(writer, array, (slice) => {
    const [length] = slice.extents;
    const write = () => writer.assignElement(slice.name, index.int, elementCode(slice, value));
    if (isInside(index, length)) write();
    else
      writer.block(`if ${index.int} >= 0 && ${index.int} < ${length.int}`, writer.capture(write));
  });
}

function writeEach(
  writer: Writer,
  slice: Slice,
  [start, end]: Whole[],
  valueAt: (index: Whole) => Value,
): void {
  const name = writer.introduce(writer.fresh('i'), 'i32');
  const index = whole(name, span(0, Math.max(slice.extents[0].range.high - 1, 1)));
  const write = () => writer.assignElement(slice.name, name, elementCode(slice, valueAt(index)));
  writer.block(`for ${name} in ${start.int}..${end.int}`, writer.capture(write));
}

/** `array.fill(value, start, end)`. Negative positions count from the end. */
export function fill(writer: Writer, array: ArrayValue, values: Value[]): Value {
  const [value = NOTHING, ...ends] = values.map((each) => writer.freeze(each));
  forChosen(writer, array, (slice) => {
    const [length] = slice.extents;
    const range = [integer(0), length].map((otherwise, i) => {
      if (i >= ends.length) return otherwise;
      const given = truncate(ends[i]);
      const fromEnd = callMath(writer, 'max', [binary('+', length, given), integer(0)]);
      const fromStart = callMath(writer, 'min', [given, length]);
      return truncate(select(binary('<', given, integer(0)) as Bool, fromEnd, fromStart));
    });
    writeEach(writer, slice, range, () => value);
  });
  return array;
}

function lengthFor(context: Context, given: Value): Whole {
  if (given.kind === 'vector') return integer(given.items.length);
  if (isArray(given)) {
    if (slicesOf(given).some(({ indices, extents }) => indices.length !== extents.length - 1)) {
      refuse(given, 'a length or a list of numbers');
    }
    return toIndex(ofChosen(given, (slice) => lengthOf(slice, slice.indices.length)));
  }
  const length = truncate(given);
  if (length.range.high < 0) throw new Refusal("a typed array's length cannot be negative");
  return length.range.low < 0
    ? truncate(callMath(context.writer, 'max', [length, integer(0)]))
    : length;
}

/** `new Float32Array(length)` or `new Float32Array(list)`, and likewise for the other classes. */
export function createArray(
  context: Context,
  node: acorn.NewExpression,
  evaluate: (argument: Node) => Value,
): Value {
  const { writer, variables, surroundings } = context;
  const { callee } = node;
  const className =
    callee.type === 'Identifier' && !context.declarationOf(callee) ? callee.name : '';
  const type = TYPED_ARRAYS.get(className)?.type;
  if (!type)
    throw new Refusal('`new` in a kernel can make only a typed array, such as a Float32Array');
  if (type === 'f64' && !context.precision.hasDoubles)
    throw new Refusal('a Float64Array needs a GPU with 64-bit floats');
  if (node.arguments.length !== 1) {
    throw new Refusal(`new ${className}() in a kernel takes a length or a list of numbers`);
  }
  const first = evaluate(node.arguments[0]);
  const given = isArray(first) || first.kind === 'vector' ? writer.freeze(first) : load(first);
  const [name, length] = surroundings.allocate(context.key(node), type, lengthFor(context, given));
  const local = { className, loopDepth: variables.loopDepth };
  const slice: Slice = {
    kind: 'slice',
    name,
    type,
    extents: [length],
    components: 0,
    indices: [],
    local,
  };
  const all = [integer(0), length];
  if (given.kind === 'vector') {
    given.items.forEach((item, i) => writeElement(writer, slice, integer(i), item));
  } else if (isArray(given)) {
    writeEach(writer, slice, all, (index) => settle(subscript(given, index)));
  } else if (local.loopDepth > 0) {
    writeEach(writer, slice, all, () => integer(0));
  }
  return slice;
}
