// The module's memory, shared where the page allows that.

/** In pages, as export/wasm_linker.c links it. */
const [INITIAL, MAXIMUM] = [512, 32768];

/** Why this page or process cannot share memory among threads, or null if it can. */
export function sharingObstacle(): string | null {
  if ('crossOriginIsolated' in globalThis && !crossOriginIsolated) {
    return (
      'there is no shared memory for threads, since the page is not cross-origin isolated: serve it ' +
      'with Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp'
    );
  }
  return typeof SharedArrayBuffer === 'function'
    ? null
    : 'there is no shared memory for threads, since SharedArrayBuffer is missing';
}

export function createMemory(shared: boolean): WebAssembly.Memory {
  return new WebAssembly.Memory({ initial: INITIAL, maximum: MAXIMUM, shared });
}

/** Makes the module import a memory that is not shared. Its atomics work on either kind. */
export function unshare(module: Uint8Array): void {
  const [KIND, HAS_MAXIMUM, SHARED] = [2, 1, 2];
  const entry = [...new TextEncoder().encode('\x03env\x06memory'), KIND, HAS_MAXIMUM | SHARED];
  const start = module.findIndex((_, at) => entry.every((byte, i) => module[at + i] === byte));
  module[start + entry.length - 1] = HAS_MAXIMUM;
}
