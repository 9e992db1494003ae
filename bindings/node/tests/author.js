// Writes random kernels. A seed gives the same kernel on every run.
'use strict';

const { generator } = require('../../../bench/node/data');

/** Control flow over small whole numbers. The classes below put other values through it. */
class Author {
  loops = 0;

  constructor(seed) {
    const next = generator(seed);
    this.below = (limit) => Math.floor(next() * limit);
  }

  pick(...options) {
    return options[this.below(options.length)];
  }

  leaf(names) {
    return this.pick(...names, ...names, 'this.thread.x', 'n', `(${this.below(19) - 6})`);
  }

  /** The forms of an expression. `e` writes an operand, and `test` a condition. */
  forms(e, test) {
    const divisor = () => this.pick('3', '(-4)', '7', `((${e()} & 3) + 1)`);
    return [
      () => `(${e()} ${this.pick('+', '-', '&', '|', '^')} ${e()})`,
      () => `((${e()} % 40) * (${e()} % 50))`,
      () => `(${e()} % ${divisor()})`,
      () => `Math.${this.pick('floor', 'ceil', 'trunc', 'round')}((${e()} % 99999) / ${divisor()})`,
      () => `Math.${this.pick('min', 'max')}(${e()}, ${e()})`,
      () => `(${this.pick('-', '~', 'Math.abs', 'Math.sign')}(${e()}))`,
      () => `((${e()} ${this.pick('<<', '>>', '>>>')} ${e()}) ${this.pick('& 255', '>> 24')})`,
      () => `(${test()} ? ${e()} : ${e()})`,
      () => `list[${e()} & 3]`,
    ];
  }

  /** Forms that gpu.js does not take, or does not run as JavaScript does. */
  extensions(e, names) {
    return [
      () => (names.includes('p') ? e() : `helper(${e()})`),
      () => `(${this.pick('a', 'b')}${this.pick('++', '--')})`,
    ];
  }

  /** `names` may be read. */
  expression(names, depth) {
    if (depth === 0) return this.leaf(names);
    const e = () => this.expression(names, depth - 1);
    const test = () => this.condition(names, depth - 1);
    return this.pick(
      () => this.leaf(names),
      ...this.forms(e, test),
      ...this.extensions(e, names),
    )();
  }

  condition(names, depth) {
    const side = () => this.expression(names, this.below(depth + 1));
    const compare = () => `${side()} ${this.pick('<', '<=', '>', '>=', '===', '!==')} ${side()}`;
    return this.pick(
      compare,
      compare,
      () => `!(${compare()} ${this.pick('&&', '||')} ${compare()})`,
    )();
  }

  loop(names, depth) {
    const i = `i${this.loops++}`;
    const small = () => `(${this.expression(names, 1)} % 5)`;
    const body = this.block([...names, i], depth - 1, true);
    return this.pick(
      () => `for (let ${i} = ${small()}; ${i} ${this.pick('<', '<=')} ${small()}; ${i}++) ${body}`,
      () => `for (var ${i} = 4; ${i} > ${small()}; ${i} -= 2) ${body}`,
      () => `for (let ${i} = 0; ${i} < 3; ${i}++) ${body}`,
      () => `{ let ${i} = ${small()}; while (${i}++ < 3) ${body} }`,
      () => `{ let ${i} = 0; do ${body} while (++${i} < ${small()}); }`,
    )();
  }

  /** The forms of a statement that changes a variable. */
  assignments(e, variable) {
    return [
      () => `${variable()} = ${e()} % 1000;`,
      () => `${variable()} = ${this.below(4)};`,
      () => `${variable()} ${this.pick('+=', '-=')} ${e()} % 9;`,
    ];
  }

  switchOf(subject, arm) {
    return `switch (${subject} % 3) { case 0: ${arm()} case 1: ${arm()} break; default: ${arm()} }`;
  }

  block(names, depth, inLoop) {
    const e = () => this.expression(names, 2);
    const test = () => this.condition(names, 1);
    const inner = () => this.block(names, depth - 1, inLoop);
    const simple = [
      ...this.assignments(e, () => this.pick('a', 'b', 'c')),
      () =>
        `if (${test()}) ${inLoop ? this.pick('break', 'continue') : `return ${this.result(e)}`};`,
    ];
    const nested = [
      () => `if (${test()}) ${inner()} else ${inner()}`,
      () => this.loop(names, depth),
      () => this.switchOf(e(), inner),
    ];
    const statement = () => this.pick(...simple, ...(depth > 0 ? nested : []))();
    return `{ ${Array.from({ length: 1 + this.below(3) }, statement).join('\n')} }`;
  }

  result(e) {
    return e();
  }

  declarations(names) {
    return `const helper = (p) => { ${this.block([...names, 'p'], 1, false)} return p; };`;
  }

  kernel() {
    const names = ['a', 'b', 'c'];
    return `function (list, n, grid) {
      let a = 1, b = this.thread.x, c = n;
      ${this.declarations(names)}
      ${this.block(names, 2, false)}
      ${this.block(names, 2, false)}
      return ${this.result(() => '(a + 3 * b + 5 * c)')};
    }`;
  }
}

/** Whole numbers of any size, in the JavaScript that gpu.js runs as it is written. */
class HashAuthor extends Author {
  large() {
    return this.pick(65599, 16777217, 16777619, 1103515245, 2147483647, 2654435761, 2 ** 32, 1e15);
  }

  leaf(names) {
    return this.below(5) ? super.leaf(names) : this.large();
  }

  forms(e, test) {
    return [
      ...super.forms(e, test),
      () => `(${e()} * ${e()})`,
      () => `(${e()} * ${this.pick(31, this.large())} ${this.pick('+', '-')} ${e()})`,
      () => `(${e()} % ${this.large()})`,
      () => `(${e()} ${this.pick('<<', '>>', '>>>')} ${this.pick(e(), 0, 5, 16)})`,
      () => `(${e()} | 0)`,
      () => `Math.imul(${e()}, ${e()})`,
      () => `Math.floor(${e()} / ${this.pick(10, this.large())})`,
      () => `grid[${e()} & 1][${e()} & 3]`,
    ];
  }

  extensions() {
    return [];
  }

  /** gpu.js caps some `for` loops in a form whose `continue` skips the update. */
  loop(names, depth) {
    const i = `i${this.loops++}`;
    const small = () => `(${this.expression(names, 1)} % 5)`;
    const body = this.block([...names, i], depth - 1, true);
    const counted = body.replaceAll('continue', 'break');
    return this.pick(
      () => `for (let ${i} = ${small()}; ${i} < ${small()}; ${i}++) ${counted}`,
      () => `for (let ${i} = 0; ${i} < 6; ${i}++) ${counted}`,
      () => `{ let ${i} = ${small()}; while (${i} < 3) { ${i}++; ${body} } }`,
      () => `{ let ${i} = 0; do { ${i} += 1; ${body} } while (${i} < ${small()}); }`,
    )();
  }

  assignments(e, variable) {
    return [
      () => `${variable()} = ${e()} ${this.pick('| 0', '>>> 0', `% ${this.large()}`)};`,
      () => `${variable()} ${this.pick('+=', '-=')} ${this.pick(1, this.large(), `${e()} | 0`)};`,
      () => `${variable()} ${this.pick('^=', '<<=', '>>>=')} ${e()};`,
      () => `${variable()}++;`,
    ];
  }

  /** In gpu.js no case falls through. */
  switchOf(subject, arm) {
    const arms = ['case 0', 'case 1', 'default'].map((label) => `${label}: ${arm()} break;`);
    return `switch (${subject} % 3) { ${arms.join(' ')} }`;
  }

  /** An f32 would hide the low digits. */
  result(e) {
    return `${e()} % 9973`;
  }

  declarations() {
    return '';
  }
}

/** Fractions, infinities, NaN and -0 as well, in operations that IEEE arithmetic defines exactly. */
class DoubleAuthor extends HashAuthor {
  leaf(names) {
    if (this.below(5)) return super.leaf(names);
    return this.pick(0.1, 0.5, '(-2.5)', 1e-9, 1e-60, 1e50, 'Math.PI', 'v[0]', 'v[1]');
  }

  forms(e, test) {
    const unary = ['floor', 'ceil', 'trunc', 'round', 'fround', 'sqrt', 'clz32'];
    return [
      ...super.forms(e, test),
      () => `(${e()} ${this.pick('/', '%')} ${e()})`,
      () => `(${e()} ${this.pick('+', '-', '*', '/')} ${e()})`,
      () => `(1 / ${e()})`,
      () => `Math.${this.pick(...unary)}(${e()})`,
    ];
  }

  assignments(e, variable) {
    return [
      ...super.assignments(e, variable),
      () => `${variable()} ${this.pick('=', '=', '+=', '*=', '/=')} ${e()};`,
      () => `v[${this.below(2)}] = ${e()};`,
    ];
  }

  result(e) {
    return this.pick(
      e,
      () => super.result(e),
      () => `(${e()} * 1e9) % 1000`,
    )();
  }

  declarations() {
    return 'const v = [n / 3, 16777217];';
  }
}

/** Small whole numbers that are held as floats, whose products an f32 cannot hold. */
class ElementAuthor extends HashAuthor {
  leaf(names) {
    return this.pick(...names, `list[${this.below(4)}]`, 'list[this.thread.x & 3]');
  }

  forms(e, test) {
    return [
      () =>
        `((${e()} * ${this.pick(e(), 31, 65599)} + ${e()}) ${this.pick('% 1000003', '& 65535')})`,
      () => `(${test()} ? ${e()} : ${e()})`,
    ];
  }

  assignments(e, variable) {
    const name = variable();
    return [
      () => `${name} = ${e()};`,
      () => `${name} *= 9301; ${name} += ${this.leaf([])}; ${name} %= 233280;`,
    ];
  }
}

/** Typed arrays that belong to the thread, under several names. */
class ArrayAuthor extends Author {
  element(e) {
    return `${this.pick('first', 'second', 'either')}[${e()} & 3]`;
  }

  forms(e, test) {
    return [...super.forms(e, test), () => this.element(e), () => this.element(e)];
  }

  assignments(e, variable) {
    return [
      ...super.assignments(e, variable),
      () => `${this.element(e)} ${this.pick('=', '+=', '^=')} ${e()} % 700;`,
      () => `${variable()} = ${this.element(e)}++ % 1000;`,
      () => `either = ${this.pick('first', 'second')};`,
      () => `either.fill(${e()} % 300, ${e()} % 6);`,
      () => `first[${e()} % 9] = ${e()} % 300;`,
      () => `{ const own = new Int16Array(2); own[${e()} & 1] += 5; c += own[0]; }`,
    ];
  }

  declarations(names) {
    const type = () => this.pick('Float32', 'Float64', 'Int32', 'Int8', 'Uint8', 'Uint8Clamped');
    return `const first = new ${type()}Array(list.length), second = new ${type()}Array([1, n, b, 4]);
      let either = first;
      ${super.declarations(names)}`;
  }

  kernel() {
    return super.kernel().replace(/\);\s*}$/, ' + first[b & 3] + 7 * second[c & 3]);\n}');
  }
}

module.exports = { ArrayAuthor, Author, DoubleAuthor, ElementAuthor, HashAuthor };
