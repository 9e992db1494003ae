// Algorithms that a gather-only runtime spreads over many passes. The plain versions are the
// direct algorithms, which may do far less work.
'use strict';

const { alternate, noise, PER_PASS, read, rows, uploader } = require('../data');

// The partner is at `x ^ stride`, written without bitwise operators, as programs for WebGL 1 are.
exports['bitonic sort'] = () => {
  const n = 2 ** 20;
  const values = noise(n, 8);
  function build(gpu) {
    const exchange = gpu.createKernel(
      function (values, block, stride) {
        const x = this.thread.x;
        const strides = Math.floor(x / stride);
        const isUpper = strides - 2 * Math.floor(strides / 2);
        const descends = Math.floor(x / block) % 2;
        const own = values[x];
        const partner = values[x + stride * (1 - 2 * isUpper)];
        return isUpper === descends ? Math.min(own, partner) : Math.max(own, partner);
      },
      { ...PER_PASS, output: [n] },
    );
    return async () => {
      let list = values;
      for (let block = 2; block <= n; block *= 2) {
        for (let stride = block / 2; stride >= 1; stride /= 2) {
          list = await exchange(list, block, stride);
        }
      }
      return read(list);
    };
  }
  return { tolerance: 0, plain: () => values.slice().sort(), build };
};

// Each cell adds 256 elements that lie a large power of two apart.
exports.reduction = () => {
  const n = 256 ** 3;
  const values = noise(n, 9);
  function plain() {
    let sum = 0;
    for (let i = 0; i < n; i++) sum += values[i];
    return [sum];
  }
  function build(gpu) {
    const folds = [256 ** 2, 256, 1].map((stride) =>
      gpu.createKernel(
        function (values) {
          let sum = 0;
          for (let k = 0; k < 256; k++) sum += values[this.thread.x + k * this.constants.stride];
          return sum;
        },
        { ...PER_PASS, output: [stride], constants: { stride } },
      ),
    );
    return async () => {
      let sums = values;
      for (const fold of folds) sums = await fold(sums);
      return read(sums);
    };
  }
  return { plain, build };
};

// The k largest of each of many lists, in order. The kernel finds each one under the one before.
exports['top-k selection'] = () => {
  const [lists, length, k] = [4096, 2048, 16];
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
  const [parts, length, bins, rounds] = [4096, 1024, 16, 8];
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
  const [n, floor] = [2 ** 22, 0.5];
  const values = noise(n, 12);
  function plain() {
    const kept = new Float32Array(n);
    for (let i = 0, count = 0; i < n; i++) if (values[i] >= floor) kept[count++] = values[i];
    return kept;
  }
  function build(gpu) {
    const settings = { ...PER_PASS, output: [n], constants: { last: n - 1, floor } };
    const flag = gpu.createKernel(function (values) {
      return values[this.thread.x] >= this.constants.floor ? 1 : 0;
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
      for (let round = 0; round < 22; round++) {
        const middle = Math.floor((low + high) / 2);
        if (sums[middle] > this.thread.x) high = middle;
        else low = middle + 1;
      }
      return values[low];
    }, settings);
    return async () => {
      let sums = await flag(values);
      for (let gap = 1; gap < n; gap *= 2) sums = await accumulate(sums, gap);
      return read(await search(values, sums));
    };
  }
  return { tolerance: 0, plain, build };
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

// Calls so small that threads would not repay gpu.js.
exports['launch overhead'] = () => {
  const [n, steps] = [128, 512];
  const start = noise(n * n, 15);
  return {
    plain: () =>
      alternate(start, steps, (from, to) => {
        for (let i = 0; i < n * n; i++) to[i] = from[i] * 0.999 + 0.01;
      }),
    build(gpu) {
      const nudge = gpu.createKernel(
        function (values) {
          return values[this.thread.y][this.thread.x] * 0.999 + 0.01;
        },
        { ...PER_PASS, asyncMode: false, output: [n, n] },
      );
      return () => {
        let values = rows(start, n);
        for (let t = 0; t < steps; t++) values = nudge(values);
        return read(values);
      };
    },
  };
};

// Two kernels take turns on data that is uploaded once and read once.
exports.residency = () => {
  const [n, rounds] = [2 ** 21, 32];
  const [start, targets] = [noise(n, 25), noise(n, 26)];
  return {
    plain: () =>
      alternate(start, rounds, (from, to) => {
        for (let i = 0; i < n; i++) to[i] = Math.abs(from[i] + 0.1 * (targets[i] - from[i]) - 0.02);
      }),
    build(gpu) {
      const settings = { ...PER_PASS, output: [n] };
      const upload = uploader(gpu, [n]);
      const pull = gpu.createKernel(function (values, targets) {
        return values[this.thread.x] + 0.1 * (targets[this.thread.x] - values[this.thread.x]);
      }, settings);
      const reflect = gpu.createKernel(function (values) {
        return Math.abs(values[this.thread.x] - 0.02);
      }, settings);
      return async () => {
        const resident = await upload(targets);
        let values = await upload(start);
        for (let t = 0; t < rounds; t++) values = await reflect(await pull(values, resident));
        return read(values);
      };
    },
  };
};
