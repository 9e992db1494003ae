// Random kernels of whole-number arithmetic and control flow must match JavaScript exactly. This
// guards the range analysis, where a wrong bound would fold or wrap a value.
// KERNELS=5000 in the environment makes a longer search.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { generator } = require('../../../bench/node/data');
const { lockstep } = require('./support');

class Author {
  loops = 0;

  constructor(seed) {
    const next = generator(seed);
    this.below = (limit) => Math.floor(next() * limit);
  }

  pick(...options) {
    return options[this.below(options.length)];
  }

  /** `names` may be read. No value comes near 2^24, where f32 would round. */
  expression(names, depth) {
    const e = () => this.expression(names, depth - 1);
    const divisor = () => this.pick('3', '-4', '7', `((${e()} & 3) + 1)`);
    const leaf = () =>
      this.pick(...names, ...names, 'this.thread.x', 'n', `(${this.below(19) - 6})`);
    if (depth === 0) return leaf();
    return this.pick(
      leaf,
      () => `(${e()} ${this.pick('+', '-', '&', '|', '^')} ${e()})`,
      () => `((${e()} % 40) * (${e()} % 50))`,
      () => `(${e()} % ${divisor()})`,
      () => `Math.${this.pick('floor', 'ceil', 'trunc', 'round')}(${e()} / ${divisor()})`,
      () => `Math.${this.pick('min', 'max')}(${e()}, ${e()})`,
      () => `(${this.pick('-', '~', 'Math.abs', 'Math.sign')}(${e()}))`,
      () => `((${e()} ${this.pick('<<', '>>', '>>>')} ${e()}) ${this.pick('& 255', '>> 24')})`,
      () => `(${this.condition(names, depth - 1)} ? ${e()} : ${e()})`,
      () => `list[${e()} & 3]`,
      () => (names.includes('p') ? e() : `helper(${e()})`),
      () => `(${this.pick('a', 'b')}${this.pick('++', '--')})`,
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
      () => `{ let ${i} = ${small()}; while (${i}++ < 3) ${body} }`,
      () => `{ let ${i} = 0; do ${body} while (++${i} < ${small()}); }`,
    )();
  }

  block(names, depth, inLoop) {
    const e = () => this.expression(names, 2);
    const test = () => this.condition(names, 1);
    const inner = () => this.block(names, depth - 1, inLoop);
    const variable = () => this.pick('a', 'b', 'c');
    const simple = [
      () => `${variable()} = ${e()} % 1000;`,
      () => `${variable()} = ${this.below(4)};`,
      () => `${variable()} ${this.pick('+=', '-=')} ${e()} % 9;`,
      () => `if (${test()}) ${inLoop ? this.pick('break', 'continue') : `return ${e()}`};`,
    ];
    const nested = [
      () => `if (${test()}) ${inner()} else ${inner()}`,
      () => this.loop(names, depth),
      () =>
        `switch (${e()} % 3) { case 0: ${inner()} case 1: ${inner()} break; default: ${inner()} }`,
    ];
    const statement = () => this.pick(...simple, ...(depth > 0 ? nested : []))();
    return `{ ${Array.from({ length: 1 + this.below(3) }, statement).join('\n')} }`;
  }

  kernel() {
    const names = ['a', 'b', 'c'];
    return `function (list, n) {
      let a = 1, b = this.thread.x, c = n;
      const helper = (p) => { ${this.block([...names, 'p'], 1, false)} return p; };
      ${this.block(names, 2, false)}
      ${this.block(names, 2, false)}
      return a + 3 * b + 5 * c;
    }`;
  }
}

test('random kernels match JavaScript', () => {
  const count = Number(process.env.KERNELS ?? 12);
  const first = Number(process.env.FIRST_KERNEL ?? 1);
  for (let seed = first; seed < first + count; seed++) {
    const source = new Author(seed).kernel();
    const [ours, theirs] = ['native', 'dev'].map((mode) => {
      const kernel = new lockstep.GPU({ mode }).createKernel(source, { output: [19] });
      const results = [2, -7].map((n) =>
        Array.from(kernel([5, -2, 0, 11], n), (value) => value + 0),
      );
      kernel.destroy();
      return results;
    });
    assert.deepEqual(ours, theirs, `kernel ${seed}: ${source}`);
  }
});
