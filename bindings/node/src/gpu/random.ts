// The seeds behind a kernel's Math.random().

/** MurmurHash3's finaliser. It leaves 0 alone, so a first call uses the user's seed as it is. */
export function scramble(count: number): number {
  const first = Math.imul(count ^ (count >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

export class Seeds {
  private calls = 0;

  /** With `repeats`, every call of a seeded kernel draws the same numbers. */
  constructor(
    readonly seed: number | null,
    private readonly repeats: boolean,
  ) {}

  next(): number {
    if (this.seed === null) return (Math.random() * 2 ** 32) | 0;
    return (this.seed + (this.repeats ? 0 : scramble(this.calls++))) | 0;
  }

  /** What to add to a pipeline call's seed for one of its steps. */
  offset(step: number): number {
    return this.repeats && this.seed !== null ? 0 : scramble(scramble(step));
  }

  /** The same sequence, from its start. */
  restarted(): Seeds {
    return new Seeds(this.seed, this.repeats);
  }
}
