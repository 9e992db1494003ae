// Must compile against the declarations of assorted.lk's export.
import load from './assorted.mjs';

const program = await load({ threads: 2 });
const { u } = await program.runAsync('smooth', { u: [[[1, 2]]], steps: 3 });
export const row: Float32Array = u[0][0];
export const total: number = (await program.runAsync('tally', { a: row, limit: 1 })).total;
export const reason: string | null | undefined = program.report?.fallbackReason;
await program.runAsync('endless');
// @ts-expect-error: there is no such plan
await program.runAsync('smoth');
// @ts-expect-error: `steps` has no default
await program.runAsync('smooth', { u });
await program.destroy();
