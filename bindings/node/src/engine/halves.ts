// IEEE binary16, for which Node.js 20 has no array.

const [SIGN, INFINITY, NAN] = [0x8000, 0x7c00, 0x7e00];

/** From here a number rounds to infinity. */
export const HALF_OVERFLOW = 65520;

/** By exponent, the distance between neighbours. */
const STEPS = Float64Array.from({ length: 32 }, (_, exponent) => 2 ** (Math.max(exponent, 1) - 25));

export function fromHalf(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const infinite = fraction ? NaN : Infinity;
  const size = exponent === 31 ? infinite : (fraction + (exponent ? 1024 : 0)) * STEPS[exponent];
  return bits & SIGN ? -size : size;
}

/** The bits of the nearest. */
export function toHalf(value: number): number {
  if (Number.isNaN(value)) return NAN;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  const size = Math.abs(value);
  if (size >= HALF_OVERFLOW) return sign | INFINITY;
  const exponent = Math.max(32 - Math.clz32(size * 2 ** 14), 1);
  // Adding 2^52 rounds to even. A carry out of the fraction raises the exponent, as it should.
  const steps = size / STEPS[exponent] + 2 ** 52 - 2 ** 52;
  return sign | (((exponent - 1) << 10) + steps);
}
