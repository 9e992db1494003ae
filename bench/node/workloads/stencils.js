// Many steps of a small stencil.
'use strict';

const { alternate, grid, noise, PER_PASS, read, rows, uploader } = require('../data');

exports.heat = () => {
  const [n, steps] = [1024, 256];
  const start = noise(n * n, 1);
  return {
    steps,
    plain: () =>
      alternate(start, steps, (u, next) => {
        for (let y = 1; y < n - 1; y++) {
          for (let i = y * n + 1; i < (y + 1) * n - 1; i++) {
            next[i] = u[i] + 0.2 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4 * u[i]);
          }
        }
      }),
    build(gpu) {
      const diffuse = gpu.createKernel(
        function (u) {
          const x = this.thread.x;
          const y = this.thread.y;
          const c = u[y][x];
          if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last)
            return c;
          return c + 0.2 * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1] - 4 * c);
        },
        { output: [n, n], constants: { last: n - 1 } },
      );
      const solve = gpu.createPipeline((u) => {
        for (let t = 0; t < steps; t++) u = diffuse(u);
        return u;
      });
      const plate = rows(start, n);
      return () => solve(plate);
    },
  };
};

exports.jacobi = () => {
  const [n, steps] = [1024, 192];
  const source = noise(n * n, 2, (value) => value / 100);
  const zeros = new Float32Array(n * n);
  return {
    plain: () =>
      alternate(zeros, steps, (u, next) => {
        for (let y = 1; y < n - 1; y++) {
          for (let i = y * n + 1; i < (y + 1) * n - 1; i++) {
            next[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] + source[i]);
          }
        }
      }),
    build(gpu) {
      const upload = uploader(gpu, [n, n]);
      const sweep = gpu.createKernel(
        function (u, q) {
          const x = this.thread.x;
          const y = this.thread.y;
          if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last)
            return 0;
          return 0.25 * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1] + q[y][x]);
        },
        { ...PER_PASS, output: [n, n], constants: { last: n - 1 } },
      );
      return async () => {
        const q = await upload(rows(source, n));
        let u = await upload(rows(zeros, n));
        for (let t = 0; t < steps; t++) u = await sweep(u, q);
        return read(u);
      };
    },
  };
};

exports.life = () => {
  const [n, steps] = [1024, 96];
  const start = noise(n * n, 3, (value) => (value < 0.3 ? 1 : 0));
  return {
    steps,
    tolerance: 0,
    plain: () =>
      alternate(Uint8Array.from(start), steps, (cells, next) => {
        for (let y = 0; y < n; y++) {
          const [up, row, down] = [((y + n - 1) % n) * n, y * n, ((y + 1) % n) * n];
          for (let x = 0; x < n; x++) {
            const left = x === 0 ? n - 1 : x - 1;
            const right = x === n - 1 ? 0 : x + 1;
            let count = cells[up + left] + cells[up + x] + cells[up + right] + cells[row + left];
            count +=
              cells[row + right] + cells[down + left] + cells[down + x] + cells[down + right];
            next[row + x] = +((count | cells[row + x]) === 3);
          }
        }
      }),
    build(gpu) {
      const generation = gpu.createKernel(
        function (cells) {
          const n = this.constants.n;
          const x = this.thread.x;
          const y = this.thread.y;
          const left = (x + n - 1) % n;
          const right = (x + 1) % n;
          const up = (y + n - 1) % n;
          const down = (y + 1) % n;
          let count = cells[up][left] + cells[up][x] + cells[up][right] + cells[y][left];
          count += cells[y][right] + cells[down][left] + cells[down][x] + cells[down][right];
          return count === 3 || (count === 2 && cells[y][x] === 1) ? 1 : 0;
        },
        { output: [n, n], constants: { n } },
      );
      const evolve = gpu.createPipeline((cells) => {
        for (let t = 0; t < steps; t++) cells = generation(cells);
        return cells;
      });
      const board = rows(start, n);
      return () => evolve(board);
    },
  };
};

exports['gray-scott'] = () => {
  const [n, steps, feed, kill] = [512, 256, 0.037, 0.06];
  const isSeed = (x, y) => x % 64 < 8 && y % 48 < 8;
  const startU = grid(n, (x, y) => (isSeed(x, y) ? 0.5 : 1));
  const startV = grid(n, (x, y) => (isSeed(x, y) ? 0.25 : 0.001));
  function react(u, v, nextU, nextV) {
    for (let y = 0; y < n; y++) {
      const [up, row, down] = [((y + n - 1) % n) * n, y * n, ((y + 1) % n) * n];
      for (let x = 0; x < n; x++) {
        const left = row + (x === 0 ? n - 1 : x - 1);
        const right = row + (x === n - 1 ? 0 : x + 1);
        const a = u[row + x];
        const b = v[row + x];
        const spreadU = u[up + x] + u[down + x] + u[left] + u[right] - 4 * a;
        const spreadV = v[up + x] + v[down + x] + v[left] + v[right] - 4 * b;
        nextU[row + x] = a + 0.2 * spreadU - a * b * b + feed * (1 - a);
        nextV[row + x] = b + 0.1 * spreadV + a * b * b - (feed + kill) * b;
      }
    }
  }
  return {
    steps: 2 * steps,
    plain() {
      let [u, v, nextU, nextV] = [startU, startV, startU, startV].map((field) => field.slice());
      for (let t = 0; t < steps; t++) {
        react(u, v, nextU, nextV);
        [u, v, nextU, nextV] = [nextU, nextV, u, v];
      }
      return [u, v];
    },
    build(gpu) {
      function step(own, other) {
        const x = this.thread.x;
        const y = this.thread.y;
        let left = x - 1;
        let right = x + 1;
        let up = y - 1;
        let down = y + 1;
        if (left < 0) left = this.constants.n - 1;
        if (right === this.constants.n) right = 0;
        if (up < 0) up = this.constants.n - 1;
        if (down === this.constants.n) down = 0;
        const c = own[y][x];
        const o = other[y][x];
        const spread = own[up][x] + own[down][x] + own[y][left] + own[y][right] - 4 * c;
        if (this.constants.isU) return c + 0.2 * spread - c * o * o + this.constants.feed * (1 - c);
        return c + 0.1 * spread + o * c * c - (this.constants.feed + this.constants.kill) * c;
      }
      const [stepU, stepV] = [true, false].map((isU) =>
        gpu.createKernel(step, { output: [n, n], constants: { n, feed, kill, isU } }),
      );
      const evolve = gpu.createPipeline((u, v) => {
        for (let t = 0; t < steps; t++) [u, v] = [stepU(u, v), stepV(v, u)];
        return [u, v];
      });
      const fields = [rows(startU, n), rows(startV, n)];
      return () => evolve(...fields);
    },
  };
};

// Metropolis on a checkerboard. Each half-sweep reads one table of noise at a new shift.
exports.ising = () => {
  const [n, steps] = [1024, 96];
  const start = noise(n * n, 4, (value) => (value < 0.5 ? -1 : 1));
  const costs = noise(n * n, 5, (value) => -2.2 * Math.log(1 - value));
  const shifts = (t) => [(t * 389) % n, (t * 617) % n];
  return {
    tolerance: 0,
    plain() {
      const spins = Int8Array.from(start);
      for (let t = 0; t < steps; t++) {
        const [dx, dy] = shifts(t);
        for (let y = 0; y < n; y++) {
          const [up, row, down] = [((y + n - 1) % n) * n, y * n, ((y + 1) % n) * n];
          const costRow = ((y + dy) % n) * n;
          for (let x = (y + t) % 2; x < n; x += 2) {
            const sides = spins[row + ((x + n - 1) % n)] + spins[row + ((x + 1) % n)];
            const change = 2 * spins[row + x] * (spins[up + x] + spins[down + x] + sides);
            if (change <= costs[costRow + ((x + dx) % n)]) spins[row + x] = -spins[row + x];
          }
        }
      }
      return spins;
    },
    build(gpu) {
      const halfSweep = gpu.createKernel(
        function (spins, costs, colour, dx, dy) {
          const n = this.constants.n;
          const x = this.thread.x;
          const y = this.thread.y;
          const spin = spins[y][x];
          if ((x + y) % 2 !== colour) return spin;
          const sides = spins[y][(x + n - 1) % n] + spins[y][(x + 1) % n];
          const change = 2 * spin * (spins[(y + n - 1) % n][x] + spins[(y + 1) % n][x] + sides);
          return change <= costs[(y + dy) % n][(x + dx) % n] ? -spin : spin;
        },
        { ...PER_PASS, output: [n, n], constants: { n } },
      );
      const upload = uploader(gpu, [n, n]);
      return async () => {
        const table = await upload(rows(costs, n));
        let spins = await upload(rows(start, n));
        for (let t = 0; t < steps; t++) spins = await halfSweep(spins, table, t % 2, ...shifts(t));
        return read(spins);
      };
    },
  };
};
