// Fourier transforms. Each pass of a fast one is a call of its own.
'use strict';

const { noise, oneKernel, PER_PASS, read, rows } = require('../data');

const centred = (value) => value - 0.5;

/** `part` of each of the n-th roots of unity, clockwise. */
function roots(n, part) {
  return Float32Array.from({ length: n }, (_, i) => part((-2 * Math.PI * i) / n));
}

function bitReversals(n) {
  const reversed = new Float32Array(n);
  for (let i = 1; i < n; i++) reversed[i] = (reversed[i >> 1] >> 1) + (i & 1 ? n / 2 : 0);
  return reversed;
}

/** Makes the plain radix-2 transform of this length. A `sign` of -1 gives the inverse, times n. */
function transformer(n) {
  const [reversed, cosines, sines] = [bitReversals(n), roots(n, Math.cos), roots(n, Math.sin)];
  return (givenRe, givenIm, sign = 1) => {
    const [re, im] = [new Float32Array(n), new Float32Array(n)];
    for (let i = 0; i < n; i++) {
      re[i] = givenRe[reversed[i]];
      im[i] = givenIm[reversed[i]];
    }
    for (let half = 1, pitch = n / 2; half < n; half *= 2, pitch /= 2) {
      for (let start = 0; start < n; start += 2 * half) {
        for (let k = 0, a = start, b = start + half; k < half; k++, a++, b++) {
          const cosine = cosines[k * pitch];
          const sine = sign * sines[k * pitch];
          const turnedRe = re[b] * cosine - im[b] * sine;
          const turnedIm = re[b] * sine + im[b] * cosine;
          re[b] = re[a] - turnedRe;
          im[b] = im[a] - turnedIm;
          re[a] += turnedRe;
          im[a] += turnedIm;
        }
      }
    }
    return [re, im];
  };
}

// Each lane reads the tables at an index of its own.
exports['naive dft'] = () => {
  const n = 8192;
  const given = [noise(n, 22, centred), roots(n, Math.cos), roots(n, Math.sin)];
  function amplitude(signal, cosines, sines) {
    let re = 0,
      im = 0,
      turn = 0;
    for (let t = 0; t < this.constants.n; t++) {
      re += signal[t] * cosines[turn];
      im += signal[t] * sines[turn];
      turn += this.thread.x;
      if (turn >= this.constants.n) turn -= this.constants.n;
    }
    return Math.sqrt(re * re + im * im);
  }
  return oneKernel(amplitude, { output: [n], constants: { n } }, ...given);
};

/** A table with a run of factors for each size of block, which starts at half that size. */
function rootsByBlock(n, part) {
  return Float32Array.from({ length: n }, (_, i) => {
    const half = 2 ** (31 - Math.clz32(i || 1));
    return part((-Math.PI * (i - half)) / half);
  });
}

/** One long signal. Row 0 has the real parts, and row 1 the imaginary. */
function longTransform(makeTable, turnOf) {
  const n = 2 ** 20;
  const signal = rows(noise(2 * n, 7, centred), n);
  const transform = transformer(n);
  const [cosines, sines] = [Math.cos, Math.sin].map((part) => makeTable(n, part));
  function build(gpu) {
    const settings = { ...PER_PASS, output: [n, 2] };
    const reorder = gpu.createKernel(
      function (z) {
        return z[this.thread.y][this.constants.reversed[this.thread.x]];
      },
      { ...settings, constants: { reversed: bitReversals(n) } },
    );
    const butterfly = gpu.createKernel(
      function (z, block) {
        const half = block / 2;
        const start = Math.floor(this.thread.x / block) * block;
        const offset = this.thread.x - start;
        const k = offset < half ? offset : offset - half;
        const turn = turnOf(k, block);
        const cosine = this.constants.cosines[turn];
        const sine = this.constants.sines[turn];
        const re = z[0][start + k + half];
        const im = z[1][start + k + half];
        const turned = this.thread.y === 0 ? re * cosine - im * sine : re * sine + im * cosine;
        const own = z[this.thread.y][start + k];
        return offset < half ? own + turned : own - turned;
      },
      { ...settings, constants: { n, cosines, sines }, functions: [turnOf] },
    );
    return async () => {
      let z = await reorder(signal);
      for (let block = 2; block <= n; block *= 2) z = await butterfly(z, block);
      return read(z);
    };
  }
  return { plain: () => transform(...signal), build };
}

exports.fft = () =>
  longTransform(rootsByBlock, function turnOf(k, block) {
    return block / 2 + k;
  });

// The middle passes read one table at large powers of two apart, so every lane misses the cache.
exports['fft with a strided table'] = () =>
  longTransform(roots, function turnOf(k, block) {
    return k * (this.constants.n / block);
  });

// Many short signals go through Stockham's transform, a low pass and the inverse. A row has a
// signal's real parts, and then its imaginary parts.
exports['spectral filter'] = () => {
  const [n, signals] = [4096, 192];
  const given = rows(noise(2 * n * signals, 24, centred), 2 * n);
  const gains = Float32Array.from({ length: n }, (_, i) => 1 / (n + Math.min(i, n - i) ** 2));
  const transform = transformer(n);
  const plain = () =>
    given.map((row) => {
      const [re, im] = transform(row.subarray(0, n), row.subarray(n));
      for (let i = 0; i < n; i++) {
        re[i] *= gains[i];
        im[i] *= gains[i];
      }
      return transform(re, im, -1);
    });
  function build(gpu) {
    const constants = { n, gains, cosines: roots(n, Math.cos), sines: roots(n, Math.sin) };
    const settings = { ...PER_PASS, output: [2 * n, signals], constants };
    const pass = gpu.createKernel(function (z, span, sign) {
      const n = this.constants.n;
      const y = this.thread.y;
      const i = this.thread.x % n;
      const k = i % span;
      const from = Math.floor(i / (2 * span)) * span + k;
      const turn = (i % (2 * span)) * (n / (2 * span));
      const cosine = this.constants.cosines[turn];
      const sine = sign * this.constants.sines[turn];
      const re = z[y][from + n / 2];
      const im = z[y][n + from + n / 2];
      if (this.thread.x < n) return z[y][from] + re * cosine - im * sine;
      return z[y][n + from] + re * sine + im * cosine;
    }, settings);
    const attenuate = gpu.createKernel(function (z) {
      return (
        z[this.thread.y][this.thread.x] * this.constants.gains[this.thread.x % this.constants.n]
      );
    }, settings);
    const passes = async (z, sign) => {
      for (let span = 1; span < n; span *= 2) z = await pass(z, span, sign);
      return z;
    };
    return async () => read(await passes(await attenuate(await passes(given, 1)), -1));
  }
  return { plain, build };
};
