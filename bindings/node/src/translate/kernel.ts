// Translates a gpu.js kernel into a Lockstep kernel. This is the translator's entry.

import { load } from './arrays';
import { coerce, writeBody } from './calls';
import { Context, type Surroundings } from './context';
import { toFloat32Code, toInt32, toNumber } from './conversions';
import { expression } from './expressions';
import { Inputs, type Fact, type Parameter } from './inputs';
import { Lessons } from './lessons';
import { LocalStorage } from './local-arrays';
import { withPrelude, type Precision } from './prelude';
import { I32, span } from './range';
import { Refusal } from './source';
import { statements } from './statements';
import { integer, NOTHING, real, refuse, vector, whole } from './value';
import type { ElementType, UserFunction, Value, Whole } from './value';
import type { Variable } from './variables';
import { indent, tuple, withoutUnusedLets, wordsOf } from './writer';

/** Everything in a kernel's settings that changes its code. */
export interface Definition extends Precision {
  root: UserFunction;
  functions: Map<string, UserFunction>;
  subKernels: UserFunction[];
  constantNames: string[];
  /** How many axes the output has. */
  rank: number;
  graphical: boolean;
  /** The most rounds of a loop, or 0 for no limit. */
  loopLimit: number;
}

export interface Translation {
  /** One kernel, named `main`. */
  source: string;
  parameters: Parameter[];
  /**
   * The vector length of each result's cells, or 0 for numbers: the kernel's own, then each
   * sub-kernel's. A graphical kernel has one result, with a pixel's RGBA bytes in each u32.
   */
  components: number[];
  usesRandom: boolean;
  /** It has a check that can stop a run. */
  mayFail: boolean;
  /** The most times that any statement runs for one cell, which may be infinite. */
  rounds: number;
  /** A rough bound on the operations for one cell. */
  work: number;
}

const AXES = ['x', 'y', 'z'];
const RANDOM_STATE = 'random_state';

/** Each operation has its brackets. A routine such as `sin` counts for many. */
function operationsIn(source: string): number {
  const count = (pattern: RegExp) => source.match(pattern)?.length ?? 0;
  return count(/[([]/g) + 32 * count(/\b(a?(sin|cos|tan)\w?|exp\w*|log\w*|pow|rem|cbrt|hypot)\(/g);
}

/** One translation of the kernel, with the lessons of those before it. */
class Pass implements Surroundings {
  readonly thread: Record<string, Whole> = { x: integer(0), y: integer(0), z: integer(0) };
  readonly output: Record<string, Whole> = { x: integer(1), y: integer(1), z: integer(1) };
  readonly constants = new Map<string, Value>();
  readonly recorded = new Map<UserFunction, Variable>();
  readonly functions: Map<string, UserFunction>;
  readonly loopLimit: number;
  private readonly context: Context;
  private readonly inputs: Inputs;
  private readonly storage: LocalStorage;
  private readonly color?: Variable;
  /** The vector length of the kernel's own result, once a `return` has shown it. */
  private returned?: number;
  private usesRandom = false;

  constructor(
    private readonly definition: Definition,
    private readonly lessons: Lessons,
  ) {
    this.functions = definition.functions;
    this.loopLimit = definition.loopLimit;
    this.context = new Context({ expression, statements }, lessons, definition);
    this.context.surroundings = this;
    this.context.frame = {
      callee: definition.root,
      path: '',
      targets: [],
      writeReturn: (value) => this.writeReturn(value ?? NOTHING),
    };
    this.inputs = new Inputs(this.context.writer, definition);
    this.storage = new LocalStorage(this.context.writer, lessons, this.inputs.scalars);
    if (definition.graphical) this.color = { key: 'color', name: 'color' };
  }

  allocate(key: string, type: ElementType, length: Whole): [string, Whole] {
    return this.storage.allocate(key, type, length);
  }

  isUniform(code: string): boolean {
    return this.context.writer.expand(code, this.inputs.scalars) !== undefined;
  }

  /** PCG, with the stream for each cell that gpu.js's webasm and webgpu backends have. */
  drawRandom(): Value {
    const { writer } = this.context;
    const state = RANDOM_STATE;
    this.usesRandom = true;
    writer.assign([state], `${state} * 747796405 + 2891336453`);
    const word = writer.keep(
      'word',
      'u32',
      `((${state} >> ((${state} >> 28) + 4)) ^ ${state}) * 277803737`,
    );
    return { ...real(`(real(i32(((${word} >> 22) ^ ${word}) >> 8)) * ${2 ** -24})`), size: 1 };
  }

  setColor(given: Value[]): void {
    if (!this.color) throw new Refusal('this.color() needs a kernel with graphical: true');
    const first = load(given[0] ?? NOTHING);
    const channels = given.length === 1 && first.kind === 'vector' ? first.items : given;
    const bytes = [0, 1, 2, 3].map((i) => {
      const level = toNumber(channels[i] ?? integer(i === 3 ? 1 : 0)).real;
      return `(u32(i32(clamp(${level} * real(255), 0, 255))) << ${8 * i})`;
    });
    this.context.writer.assign([this.color.name], bytes.join(' | '));
  }

  run(facts: Fact[]): Translation {
    const { writer, variables } = this.context;
    const values = this.addInputs(facts);
    const seeding = this.seedRandom();
    const body = writer.capture(() => {
      if (this.color) writer.variable(this.color.name, 'u32', '0');
      this.definition.subKernels.forEach((subKernel, i) => {
        this.recorded.set(subKernel, variables.declare(`sub-kernel ${i}`, 'recorded'));
      });
      writeBody(this.context, values);
      if (variables.flow) this.writeReturn(NOTHING);
    });
    variables.finish();
    return this.assemble([
      ...this.storage.declarations,
      ...(this.usesRandom ? seeding : []),
      ...withoutUnusedLets(body),
    ]);
  }

  /** Inputs come in this order: arguments, constants, the output's extents. Returns the first. */
  private addInputs(facts: Fact[]): Value[] {
    const { root, constantNames, rank } = this.definition;
    const rest = [...facts];
    const next = (hint: string) => this.inputs.add(hint, rest.shift() ?? NOTHING);
    const values = root.source.parameterNames.map(next);
    for (const name of constantNames) this.constants.set(name, next(name));
    for (const axis of AXES.slice(0, rank)) {
      const extent = (this.output[axis] = toInt32(next(`size${axis}`)));
      const index = this.context.writer.introduce(axis, 'i32');
      this.thread[axis] = whole(index, span(0, extent.range.high - 1));
    }
    return values;
  }

  /** Two more inputs, whose sum is the seed: one for a call, and one for a step of a pipeline. */
  private seedRandom(): string[] {
    const { writer } = this.context;
    const [seed, step] = ['seed', 'step'].map(
      (hint) => toInt32(this.inputs.add(hint, { kind: 'whole', range: I32 })).int,
    );
    const { thread, output } = this;
    const cell = `${thread.x.int} + ${output.x.int} * (${thread.y.int} + ${output.y.int} * ${thread.z.int})`;
    const start = `(u32(${seed} + ${step}) + u32(${cell}) * 2654435769) * 747796405 + 2891336453`;
    return writer.capture(() => writer.variable(RANDOM_STATE, 'u32', start));
  }

  /** The code of a cell's value. A vector goes through a local array. */
  private cell(value: Value): string {
    if (value.kind !== 'vector') return toFloat32Code(value);
    const { writer } = this.context;
    const name = writer.fresh('cell');
    writer.write(`var ${name}: f32[${value.items.length}];`);
    value.items.forEach((item, i) => writer.write(`${name}[${i}] = ${toFloat32Code(item)};`));
    return name;
  }

  /** What a `return` gives. Where it gives nothing the cell is zero. */
  private ownResult(given: Value): Value {
    const { holdings } = this.lessons;
    if (given === NOTHING) {
      const length = Number(holdings.get('result') ?? 0);
      return length ? vector(Array.from({ length }, () => integer(0))) : integer(0);
    }
    // gpu.js's cpu and webasm modes keep the fraction of a kernel's own 'Integer'.
    const { returnType } = this.definition.root;
    const value = load(
      coerce(this.context, given, returnType === 'Integer' ? 'Number' : returnType),
    );
    const length = value.kind === 'vector' ? value.items.length : 0;
    if ((this.returned ??= length) !== length) {
      refuse(
        value,
        `${this.returned ? `an Array(${this.returned})` : 'a number'}, as returned above`,
      );
    }
    this.lessons.learned ||= length !== (holdings.get('result') ?? 0);
    holdings.set('result', length);
    return value;
  }

  private writeReturn(value: Value): void {
    const { writer, variables } = this.context;
    const recorded = [...this.recorded.values()].map((variable) => variables.read(variable));
    const cells = this.color
      ? [this.color.name]
      : [this.ownResult(value), ...recorded].map((each) => this.cell(each));
    writer.write(`return ${tuple(cells)};`);
    variables.flow = null;
  }

  private assemble(body: string[]): Translation {
    const keys = ['result', ...[...this.recorded.values()].map(({ key }) => key)];
    const lengths = keys.map((key) => Number(this.lessons.holdings.get(key)) || 0);
    const components = this.color ? [0] : lengths;
    const types = this.color ? ['u32'] : lengths.map((n) => (n ? `f32[${n}]` : 'f32'));
    const axes = AXES.slice(0, this.definition.rank).reverse();
    const domain = axes.map((axis) => `${axis}: ${this.output[axis].int}`).join(', ');
    const parameters = this.inputs.usedBy(wordsOf([domain, ...body]));
    const declarations = parameters.map(({ declaration }) => declaration).join(', ');
    const head = `kernel main(${declarations}) -> ${tuple(types)} over (${domain}) {`;
    const kernel = [head, ...indent(body), '}'].join('\n');
    const parts = [...this.context.writer.functions, kernel];
    const source = withPrelude(parts, this.definition);
    const { usesRandom } = this;
    const { mostRounds: rounds } = this.context.variables;
    const work = this.lessons.arrays.length > 0 ? Infinity : rounds * operationsIn(source);
    return {
      source,
      parameters,
      components,
      usesRandom,
      mayFail: /\bassert /.test(source),
      rounds,
      work,
    };
  }
}

/** `facts` describes the arguments, the constants and the output's extents, in that order. */
export function translate(definition: Definition, facts: Fact[]): Translation {
  const lessons = new Lessons();
  for (;;) {
    const translation = new Pass(definition, lessons).run(facts);
    if (!lessons.endPass()) return translation;
  }
}
