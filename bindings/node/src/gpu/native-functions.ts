// gpu.js's "native" code is in its backend's language. Its cpu mode's is JavaScript, which works here.

import * as acorn from 'acorn';
import { toAddedFunction, type AddedFunction } from './functions';
import type { IGPUNativeFunction } from './types';

/** The functions that a text declares. It may hold nothing else. */
export function functionsIn(text: string): AddedFunction[] {
  const refuse = (cause?: unknown): never => {
    throw new Error(
      'native functions (GLSL) are not supported: write them as JavaScript function declarations',
      { cause },
    );
  };
  let statements: acorn.Program['body'] = [];
  try {
    statements = acorn.parse(text, { ecmaVersion: 'latest' }).body;
  } catch (error) {
    refuse(error);
  }
  return statements
    .filter(({ type }) => type !== 'EmptyStatement')
    .map(({ type, start, end }) =>
      type === 'FunctionDeclaration' ? toAddedFunction(text.slice(start, end)) : refuse(),
    );
}

/** The declared types go to the function of that name. The text may declare its helpers too. */
export function functionsOf(native: IGPUNativeFunction): AddedFunction[] {
  return functionsIn(native.source).map((added) =>
    added.name === native.name
      ? toAddedFunction(added.source, { ...native, ...native.settings })
      : added,
  );
}
