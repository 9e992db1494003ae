// Algorithms that a gather-only runtime spreads over many passes. The plain versions are the
// direct algorithms, which may do far less work.
'use strict';

const { alternate, noise } = require('../data');

// Radix 2, on several signals at once. Real and imaginary parts are separate arrays.
exports.fft = () => {
  const [bits, signals] = [14, 384];
  const n = 2 ** bits;
  const samples = noise(2 * n * signals, 7, (value) => value - 0.5);
  const reversed = Float32Array.from({ length: n }, (_, i) => {
    return parseInt([...i.toString(2).padStart(bits, '0')].reverse().join(''), 2);
  });
  // The factors for blocks of 2 * half start at index half.
  const turns = (part) =>
    Float32Array.from({ length: n }, (_, i) => {
      const half = 2 ** Math.floor(Math.log2(i || 1));
      return part((-Math.PI * (i - half)) / half);
    });
  const [cosines, sines] = [turns(Math.cos), turns(Math.sin)];
  const split = (part) =>
    Array.from({ length: signals }, (_, y) =>
      samples.subarray((part * signals + y) * n, (part * signals + y + 1) * n),
    );
  const [realRows, imaginaryRows] = [split(0), split(1)];
  function transform(re, im, cosines, sines, n) {
    for (let half = 1; half < n; half *= 2) {
      for (let start = 0; start < n; start += 2 * half) {
        for (let k = 0; k < half; k++) {
          const a = start + k;
          const b = a + half;
          const turnedRe = re[b] * cosines[half + k] - im[b] * sines[half + k];
          const turnedIm = re[b] * sines[half + k] + im[b] * cosines[half + k];
          re[b] = re[a] - turnedRe;
          im[b] = im[a] - turnedIm;
          re[a] += turnedRe;
          im[a] += turnedIm;
        }
      }
    }
  }
  function plain() {
    const reorder = (row) => {
      const result = new Float32Array(n);
      for (let i = 0; i < n; i++) result[i] = row[reversed[i]];
      return result;
    };
    const [re, im] = [realRows.map(reorder), imaginaryRows.map(reorder)];
    re.forEach((row, y) => transform(row, im[y], cosines, sines, n));
    return [re, im];
  }
  function build(gpu) {
    const output = [n, signals];
    const reorder = gpu.createKernel(
      function (values) {
        return values[this.thread.y][this.constants.reversed[this.thread.x]];
      },
      { output, constants: { reversed } },
    );
    const butterfly = gpu.createKernel(
      function (own, other, half, sign) {
        const y = this.thread.y;
        const start = Math.floor(this.thread.x / (2 * half)) * 2 * half;
        const offset = this.thread.x - start;
        const k = offset < half ? offset : offset - half;
        const b = start + k + half;
        const turned =
          own[y][b] * this.constants.cosines[half + k] +
          sign * other[y][b] * this.constants.sines[half + k];
        return offset < half ? own[y][start + k] + turned : own[y][start + k] - turned;
      },
      { output, constants: { cosines, sines } },
    );
    const run = gpu.createPipeline((givenRe, givenIm) => {
      let [re, im] = [reorder(givenRe), reorder(givenIm)];
      for (let half = 1; half < n; half *= 2) {
        [re, im] = [butterfly(re, im, half, -1), butterfly(im, re, half, 1)];
      }
      return [re, im];
    });
    return () => run(realRows, imaginaryRows);
  }
  return { steps: 2 + 2 * bits, plain, build };
};

/** One compare-and-exchange pass, over blocks that ascend and descend in turn. */
function bitonicKernel(gpu, n) {
  return gpu.createKernel(
    function (values, block, gap) {
      const x = this.thread.x;
      const isLower = Math.floor(x / gap) % 2 === 0;
      const ascends = Math.floor(x / block) % 2 === 0;
      const own = values[x];
      const partner = values[isLower ? x + gap : x - gap];
      return isLower === ascends ? Math.min(own, partner) : Math.max(own, partner);
    },
    { output: [n] },
  );
}

exports['bitonic sort'] = () => {
  const bits = 22;
  const n = 2 ** bits;
  const values = noise(n, 8);
  return {
    steps: (bits * (bits + 1)) / 2,
    tolerance: 0,
    plain: () => values.slice().sort(),
    build(gpu) {
      const exchange = bitonicKernel(gpu, n);
      const sort = gpu.createPipeline((list) => {
        for (let block = 2; block <= n; block *= 2) {
          for (let gap = block / 2; gap >= 1; gap /= 2) list = exchange(list, block, gap);
        }
        return list;
      });
      return () => sort(values);
    },
  };
};

// A signal's total distance from each of many levels, each by a tree of nine kernels.
exports['tree reduction'] = () => {
  const [n, levels] = [4 ** 11, 96];
  const values = noise(n, 9);
  return {
    steps: 9 * levels,
    plain: () =>
      Float32Array.from({ length: levels }, (_, i) => {
        const level = i / levels;
        let sum = 0;
        for (let k = 0; k < n; k++) sum += Math.abs(values[k] - level);
        return sum;
      }),
    build(gpu) {
      const first = gpu.createKernel(
        function (values, level) {
          let sum = 0;
          for (let k = 0; k < 64; k++) {
            sum += Math.abs(values[this.thread.x + k * this.constants.stride] - level);
          }
          return sum;
        },
        { output: [n / 64], constants: { stride: n / 64 } },
      );
      const folds = Array.from({ length: 8 }, (_, i) =>
        gpu.createKernel(
          function (sums) {
            const start = 4 * this.thread.x;
            return sums[start] + sums[start + 1] + sums[start + 2] + sums[start + 3];
          },
          { output: [n / 64 / 4 ** (i + 1)] },
        ),
      );
      const reduce = gpu.createPipeline((signal) =>
        Array.from({ length: levels }, (_, i) =>
          folds.reduce((sums, fold) => fold(sums), first(signal, i / levels)),
        ),
      );
      return () => reduce(values);
    },
  };
};

// The k largest of each of many lists, in order. The kernel finds each one under the one before.
exports['top-k selection'] = () => {
  const [lists, length, k] = [8192, 6144, 24];
  const values = noise(lists * length, 10);
  const columns = Array.from({ length }, (_, i) => values.subarray(i * lists, (i + 1) * lists));
  function plain() {
    const best = Array.from({ length: k }, () => new Float32Array(lists).fill(-1));
    for (const column of columns) {
      for (let list = 0; list < lists; list++) {
        const value = column[list];
        let rank = k;
        while (rank > 0 && best[rank - 1][list] < value) rank--;
        if (rank === k || (rank > 0 && best[rank - 1][list] === value)) continue;
        for (let i = k - 1; i > rank; i--) best[i][list] = best[i - 1][list];
        best[rank][list] = value;
      }
    }
    return best;
  }
  function build(gpu) {
    const largestBelow = gpu.createKernel(
      function (columns, ceilings) {
        const ceiling = ceilings[this.thread.x];
        let best = -1;
        for (let i = 0; i < this.constants.length; i++) {
          const value = columns[i][this.thread.x];
          if (value < ceiling && value > best) best = value;
        }
        return best;
      },
      { output: [lists], constants: { length } },
    );
    const select = gpu.createPipeline((given) => {
      let ceilings = new Float32Array(lists).fill(2);
      return Array.from({ length: k }, () => (ceilings = largestBelow(given, ceilings)));
    });
    return () => select(columns);
  }
  return { steps: k, tolerance: 0, plain, build };
};

// Each bin scans the samples, so the kernel reads as many times more as there are bins.
exports['per-bin histogram'] = () => {
  const [parts, length, bins, rounds] = [4096, 1024, 16, 64];
  const samples = noise(parts * length, 11, (value) => value * value);
  const scale = (round) => bins - round / 16;
  function tally(samples, factor) {
    const counts = new Int32Array(bins);
    for (let i = 0; i < samples.length; i++) counts[(samples[i] * factor) | 0]++;
    return counts;
  }
  const plain = () => Array.from({ length: rounds }, (_, round) => tally(samples, scale(round)));
  function build(gpu) {
    const scan = gpu.createKernel(
      function (samples, factor) {
        const start = this.thread.y * this.constants.length;
        let count = 0;
        for (let i = 0; i < this.constants.length; i++) {
          if (Math.floor(samples[start + i] * factor) === this.thread.x) count++;
        }
        return count;
      },
      { output: [bins, parts], constants: { length } },
    );
    const merge = gpu.createKernel(
      function (counts) {
        let total = 0;
        for (let part = 0; part < this.constants.parts; part++)
          total += counts[part][this.thread.x];
        return total;
      },
      { output: [bins], constants: { parts } },
    );
    const count = gpu.createPipeline((given) =>
      Array.from({ length: rounds }, (_, round) => merge(scan(given, scale(round)))),
    );
    return () => count(samples);
  }
  return { steps: 2 * rounds, plain, build };
};

// Flags, a running sum in log2(n) passes, and a binary search for each slot of the result.
exports.compaction = () => {
  const [bits, rounds] = [20, 40];
  const n = 2 ** bits;
  const values = noise(n, 12);
  const threshold = (round) => 0.25 + round / 64;
  function plain() {
    return Array.from({ length: rounds }, (_, round) => {
      const kept = new Float32Array(n);
      const floor = threshold(round);
      for (let i = 0, count = 0; i < n; i++) if (values[i] >= floor) kept[count++] = values[i];
      return kept;
    });
  }
  function build(gpu) {
    const settings = { output: [n], constants: { last: n - 1 } };
    const flag = gpu.createKernel(function (values, floor) {
      return values[this.thread.x] >= floor ? 1 : 0;
    }, settings);
    const accumulate = gpu.createKernel(function (sums, gap) {
      const x = this.thread.x;
      if (x < gap) return sums[x];
      return sums[x] + sums[x - gap];
    }, settings);
    const search = gpu.createKernel(function (values, sums) {
      let low = 0;
      let high = this.constants.last;
      if (this.thread.x >= sums[high]) return 0;
      while (low < high) {
        const middle = Math.floor((low + high) / 2);
        if (sums[middle] > this.thread.x) high = middle;
        else low = middle + 1;
      }
      return values[low];
    }, settings);
    const compact = gpu.createPipeline((given) =>
      Array.from({ length: rounds }, (_, round) => {
        let sums = flag(given, threshold(round));
        for (let gap = 1; gap < n; gap *= 2) sums = accumulate(sums, gap);
        return search(given, sums);
      }),
    );
    return () => compact(values);
  }
  return { steps: rounds * (bits + 2), tolerance: 0, plain, build };
};

// Edit distance, one anti-diagonal a pass: 12,000 steps that differ only in a scalar.
exports.wavefront = () => {
  const n = 6000;
  const [first, second] = [13, 14].map((seed) => noise(n, seed, (value) => Math.floor(4 * value)));
  function plain() {
    const top = Int32Array.from({ length: n + 1 }, (_, j) => j);
    const last = alternate(top, n, (above, row, i) => {
      row[0] = i + 1;
      for (let j = 1; j <= n; j++) {
        const swap = above[j - 1] + (first[i] === second[j - 1] ? 0 : 1);
        row[j] = Math.min(swap, above[j] + 1, row[j - 1] + 1);
      }
    });
    return [last[n]];
  }
  function build(gpu) {
    const diagonal = gpu.createKernel(
      function (previous, older, d) {
        const i = this.thread.x;
        const j = d - i;
        if (j < 0 || j > this.constants.n) return 0;
        if (i === 0 || j === 0) return d;
        const differs = this.constants.first[i - 1] === this.constants.second[j - 1] ? 0 : 1;
        return Math.min(older[i - 1] + differs, Math.min(previous[i - 1], previous[i]) + 1);
      },
      { output: [n + 1], constants: { n, first, second } },
    );
    const align = gpu.createPipeline((zeros) => {
      let [previous, older] = [zeros, zeros];
      for (let d = 1; d <= 2 * n; d++) [previous, older] = [diagonal(previous, older, d), previous];
      return previous;
    });
    const zeros = new Float32Array(n + 1);
    return async () => [(await align(zeros))[n]];
  }
  return { steps: 2 * n, tolerance: 0, plain, build };
};

exports['512 trivial launches'] = () => {
  const [n, steps] = [2 ** 20, 512];
  const start = noise(n, 15);
  return {
    steps,
    plain: () =>
      alternate(start, steps, (from, to) => {
        for (let i = 0; i < n; i++) to[i] = from[i] * 0.999 + 0.01;
      }),
    build(gpu) {
      const nudge = gpu.createKernel(
        function (values) {
          return values[this.thread.x] * 0.999 + 0.01;
        },
        { output: [n] },
      );
      const chain = gpu.createPipeline((values) => {
        for (let t = 0; t < steps; t++) values = nudge(values);
        return values;
      });
      return () => chain(start);
    },
  };
};
