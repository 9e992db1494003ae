// The grammar, as VS Code's own tokeniser reads it.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { before, test } = require('node:test');
const oniguruma = require('vscode-oniguruma');
const textmate = require('vscode-textmate');

const ROOT = path.join(__dirname, '../..');
const read = (...names) => fs.readFileSync(path.join(ROOT, ...names), 'utf8');
let grammar;

before(async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve('vscode-oniguruma/release/onig.wasm')));
  const [listed] = JSON.parse(read('editors/vscode/package.json')).contributes.grammars;
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => JSON.parse(read('editors/vscode', listed.path)),
  });
  grammar = await registry.loadGrammar(listed.scopeName);
});

function tokenise(source) {
  let state = textmate.INITIAL;
  const tokens = source.split('\n').flatMap((line) => {
    const result = grammar.tokenizeLine(line, state);
    state = result.ruleStack;
    return result.tokens.map(({ startIndex, endIndex, scopes }) => ({
      text: line.slice(startIndex, endIndex),
      scope: scopes.at(-1),
    }));
  });
  assert.equal(state.depth, 1, 'a comment or a message is left open');
  return tokens;
}

/** The tokens whose scopes match, with spaces between them. */
function coloured(source, scope) {
  const tokens = tokenise(source).filter((token) => scope.test(token.scope));
  return tokens.map((token) => token.text).join(' ');
}

const SPECIAL = /^(keyword\.control|storage)/;
const CASES = [
  ['for t in 0..n by -1 { emit u to frames; }', SPECIAL, 'for in by emit to'],
  ['import "a.lk"; type real = f32; print "t", t;', SPECIAL, 'import type print'],
  ['kernel k(u: f32[h clamp, w] fill(0)) -> f32 from u', SPECIAL, 'kernel clamp fill from'],
  ['-> (n: sum i32[9] wrap)\n over (y: h, x: w ascending)', SPECIAL, 'sum wrap over ascending'],
  ['u: f32[h low odd high fill(1)]', SPECIAL, 'low odd high fill'],
  ['u[.. by 2, 1..h - 1 by 2]', SPECIAL, 'by by'],
  ['let from = clamp(to, low, high); return low; emit high to to;', SPECIAL, 'let return emit to'],
  ['clamp(sum(a), sum, blur(a))', /^support\.function/, 'clamp sum'],
  ['0..9, 1.5e-3, 0x1.8p1, 0xFF, k1, 2...', /^constant\.numeric/, '0 9 1.5e-3 0x1.8p1 0xFF 2'],
  ['c128(a) + f16(b) + u8s', /^support\.type/, 'c128 f16'],
  ['a /* if\n if */ if "if \\" // if" // if', SPECIAL, 'if'],
];

for (const [source, scope, expected] of CASES) {
  test(source, () => assert.equal(coloured(source, scope), expected));
}

test('every reserved word is coloured', () => {
  const words = /These are reserved: `([^`]+)`/.exec(read('docs/language.md'))[1].split(/\s+/);
  assert.equal(coloured(words.join('; '), /^(keyword|storage|constant)/), words.join(' '));
});

test('in the examples and the manual, no two plain names stand side by side', () => {
  const examples = fs.readdirSync(path.join(ROOT, 'examples')).filter((n) => n.endsWith('.lk'));
  const blocks = [...read('docs/language.md').matchAll(/```lk\n([^]*?)```/g)].map(([, b]) => b);
  assert.ok(examples.length > 0 && blocks.length > 0);
  for (const source of [...examples.map((name) => read('examples', name)), ...blocks]) {
    const tokens = tokenise(source).filter((token) => token.text.trim());
    const isPlain = (token) => token?.scope.startsWith('variable.other.lockstep');
    const missed = tokens.filter((token, i) => isPlain(token) && isPlain(tokens[i - 1]));
    assert.deepEqual(missed, []);
  }
});
