// Image processing.
'use strict';

const { grid, noise, picture, rows } = require('../data');

/** One pass of a separable filter, with the edge pixels repeated. */
function convolve(image, n, weights, isVertical) {
  const radius = (weights.length - 1) / 2;
  const result = new Float32Array(n * n);
  for (let y = 0; y < n; y++) {
    for (let x = 0; x < n; x++) {
      let sum = 0;
      for (let k = -radius; k <= radius; k++) {
        const at = Math.min(Math.max((isVertical ? y : x) + k, 0), n - 1);
        sum += weights[k + radius] * image[isVertical ? at * n + x : y * n + at];
      }
      result[y * n + x] = sum;
    }
  }
  return result;
}

function gaussian(radius) {
  const bell = Array.from({ length: 2 * radius + 1 }, (_, i) =>
    Math.exp(-2 * (i / radius - 1) ** 2),
  );
  const total = bell.reduce((a, b) => a + b);
  return Float32Array.from(bell, (weight) => weight / total);
}

/** Makes the kernels of a Gaussian blur, and returns a function that calls both. */
function blurKernels(gpu, n, radius) {
  const settings = {
    output: [n, n],
    constants: { radius, last: n - 1, weights: gaussian(radius) },
  };
  const across = gpu.createKernel(function (image) {
    let sum = 0;
    for (let k = 0; k <= this.constants.radius + this.constants.radius; k++) {
      let x = this.thread.x + k - this.constants.radius;
      if (x < 0) x = 0;
      if (x > this.constants.last) x = this.constants.last;
      sum += this.constants.weights[k] * image[this.thread.y][x];
    }
    return sum;
  }, settings);
  const down = gpu.createKernel(function (image) {
    let sum = 0;
    for (let k = 0; k <= this.constants.radius + this.constants.radius; k++) {
      let y = this.thread.y + k - this.constants.radius;
      if (y < 0) y = 0;
      if (y > this.constants.last) y = this.constants.last;
      sum += this.constants.weights[k] * image[y][this.thread.x];
    }
    return sum;
  }, settings);
  return (image) => down(across(image));
}

function blurred(image, n, radius) {
  const weights = gaussian(radius);
  return convolve(convolve(image, n, weights, false), n, weights, true);
}

/** A grid of `valueAt(index)` inside a border of zeros. */
function interior(n, border, valueAt) {
  const result = new Float32Array(n * n);
  for (let y = border; y < n - border; y++) {
    for (let i = y * n + border; i < (y + 1) * n - border; i++) result[i] = valueAt(i);
  }
  return result;
}

exports['separable blur'] = () => {
  const [n, radius] = [2048, 12];
  const image = picture(n);
  return {
    steps: 2,
    plain: () => blurred(image, n, radius),
    build(gpu) {
      const blur = gpu.createPipeline(blurKernels(gpu, n, radius));
      const given = rows(image, n);
      return () => blur(given);
    },
  };
};

exports.canny = () => {
  const [n, rounds, low, high] = [2048, 4, 0.2, 0.55];
  const image = picture(n);
  function plain() {
    const s = blurred(image, n, 2);
    const gx = interior(
      n,
      1,
      (i) =>
        s[i - n + 1] + 2 * s[i + 1] + s[i + n + 1] - s[i - n - 1] - 2 * s[i - 1] - s[i + n - 1],
    );
    const gy = interior(
      n,
      1,
      (i) =>
        s[i + n - 1] + 2 * s[i + n] + s[i + n + 1] - s[i - n - 1] - 2 * s[i - n] - s[i - n + 1],
    );
    const size = interior(n, 0, (i) => Math.sqrt(gx[i] * gx[i] + gy[i] * gy[i]));
    let edges = interior(n, 1, (i) => {
      let step = gx[i] * gy[i] > 0 ? n + 1 : n - 1;
      if (Math.abs(gy[i]) < 0.4142 * Math.abs(gx[i])) step = 1;
      else if (Math.abs(gx[i]) < 0.4142 * Math.abs(gy[i])) step = n;
      if (size[i] < low || size[i] < size[i - step] || size[i] < size[i + step]) return 0;
      return size[i] < high ? 1 : 2;
    });
    for (let round = 0; round < rounds; round++) {
      const e = edges;
      edges = interior(n, 1, (i) => {
        if (e[i] !== 1) return e[i];
        return Math.max(
          1,
          e[i - n - 1],
          e[i - n],
          e[i - n + 1],
          e[i - 1],
          e[i + 1],
          e[i + n - 1],
          e[i + n],
          e[i + n + 1],
        );
      });
    }
    return edges;
  }
  function build(gpu) {
    const settings = { output: [n, n], constants: { last: n - 1, low, high } };
    const blur = blurKernels(gpu, n, 2);
    const sobel = gpu.createKernel(function (s, dx, dy) {
      const x = this.thread.x;
      const y = this.thread.y;
      if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last) return 0;
      const ahead = s[y + dy - dx][x + dx - dy] + 2 * s[y + dy][x + dx] + s[y + 1][x + 1];
      return ahead - s[y - 1][x - 1] - 2 * s[y - dy][x - dx] - s[y - dy + dx][x - dx + dy];
    }, settings);
    const length = gpu.createKernel(function (gx, gy) {
      const a = gx[this.thread.y][this.thread.x];
      const b = gy[this.thread.y][this.thread.x];
      return Math.sqrt(a * a + b * b);
    }, settings);
    const thin = gpu.createKernel(function (size, gx, gy) {
      const x = this.thread.x;
      const y = this.thread.y;
      const own = size[y][x];
      if (own < this.constants.low) return 0;
      const a = gx[y][x];
      const b = gy[y][x];
      let dx = a * b > 0 ? 1 : -1;
      let dy = 1;
      if (Math.abs(b) < 0.4142 * Math.abs(a)) {
        dx = 1;
        dy = 0;
      } else if (Math.abs(a) < 0.4142 * Math.abs(b)) {
        dx = 0;
      }
      if (own < size[y - dy][x - dx] || own < size[y + dy][x + dx]) return 0;
      return own < this.constants.high ? 1 : 2;
    }, settings);
    const grow = gpu.createKernel(function (edges) {
      let best = edges[this.thread.y][this.thread.x];
      if (best !== 1) return best;
      for (let j = 0; j < 3; j++) {
        for (let i = 0; i < 3; i++) {
          best = Math.max(best, edges[this.thread.y + j - 1][this.thread.x + i - 1]);
        }
      }
      return best;
    }, settings);
    const detect = gpu.createPipeline((given) => {
      const smooth = blur(given);
      const [gx, gy] = [sobel(smooth, 1, 0), sobel(smooth, 0, 1)];
      let edges = thin(length(gx, gy), gx, gy);
      for (let round = 0; round < rounds; round++) edges = grow(edges);
      return edges;
    });
    const given = rows(image, n);
    return () => detect(given);
  }
  return { steps: 6 + rounds, tolerance: 0.01, plain, build };
};

// Lucas-Kanade over a square window. Each pixel's motion is an Array(2).
exports['optical flow'] = () => {
  const [n, radius] = [1024, 3];
  const [before, after] = [picture(n), picture(n, 0.5)];
  function plain() {
    const ix = interior(n, 1, (i) => (before[i + 1] - before[i - 1]) / 2);
    const iy = interior(n, 1, (i) => (before[i + n] - before[i - n]) / 2);
    const it = interior(n, 0, (i) => after[i] - before[i]);
    const motion = new Float32Array(2 * n * n);
    interior(n, radius, (centre) => {
      let [xx, xy, yy, xt, yt] = [0.001, 0, 0.001, 0, 0];
      for (let row = centre - radius * n; row <= centre + radius * n; row += n) {
        for (let i = row - radius; i <= row + radius; i++) {
          xx += ix[i] * ix[i];
          xy += ix[i] * iy[i];
          yy += iy[i] * iy[i];
          xt += ix[i] * it[i];
          yt += iy[i] * it[i];
        }
      }
      const determinant = xx * yy - xy * xy;
      motion[2 * centre] = (xy * yt - yy * xt) / determinant;
      motion[2 * centre + 1] = (xy * xt - xx * yt) / determinant;
      return 0;
    });
    return motion;
  }
  function build(gpu) {
    const settings = { output: [n, n], constants: { last: n - 1, radius, side: 2 * radius + 1 } };
    const slope = gpu.createKernel(function (image, dx, dy) {
      const x = this.thread.x;
      const y = this.thread.y;
      if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last) return 0;
      return (image[y + dy][x + dx] - image[y - dy][x - dx]) / 2;
    }, settings);
    const change = gpu.createKernel(function (first, second) {
      return second[this.thread.y][this.thread.x] - first[this.thread.y][this.thread.x];
    }, settings);
    const flow = gpu.createKernel(function (ix, iy, it) {
      const left = this.thread.x - this.constants.radius;
      const top = this.thread.y - this.constants.radius;
      const limit = this.constants.last - 2 * this.constants.radius;
      if (left < 0 || top < 0 || left > limit || top > limit) return [0, 0];
      let xx = 0.001,
        xy = 0,
        yy = 0.001,
        xt = 0,
        yt = 0;
      for (let j = 0; j < this.constants.side; j++) {
        for (let i = 0; i < this.constants.side; i++) {
          const a = ix[top + j][left + i];
          const b = iy[top + j][left + i];
          const t = it[top + j][left + i];
          xx += a * a;
          xy += a * b;
          yy += b * b;
          xt += a * t;
          yt += b * t;
        }
      }
      const determinant = xx * yy - xy * xy;
      const u = (xy * yt - yy * xt) / determinant;
      const v = (xy * xt - xx * yt) / determinant;
      return [u, v];
    }, settings);
    const track = gpu.createPipeline((first, second) =>
      flow(slope(first, 1, 0), slope(first, 0, 1), change(first, second)),
    );
    const frames = [rows(before, n), rows(after, n)];
    return () => track(...frames);
  }
  return { steps: 4, plain, build };
};

function matchScores(image, n, patch, side) {
  const size = n - side + 1;
  const scores = new Float32Array(size * size);
  for (let y = 0; y < size; y++) {
    for (let x = 0; x < size; x++) {
      let sum = 0;
      for (let j = 0; j < side; j++) {
        for (let i = 0; i < side; i++) {
          const difference = image[(y + j) * n + x + i] - patch[j * side + i];
          sum += difference * difference;
        }
      }
      scores[y * size + x] = sum;
    }
  }
  return scores;
}

exports['template matching'] = () => {
  const [n, side] = [512, 24];
  const size = n - side + 1;
  const image = noise(n * n, 6);
  const patch = grid(side, (x, y) => image[(y + 100) * n + x + 200]);
  return {
    plain: () => matchScores(image, n, patch, side),
    build(gpu) {
      const match = gpu.createKernel(
        function (image, patch) {
          let sum = 0;
          for (let j = 0; j < this.constants.side; j++) {
            for (let i = 0; i < this.constants.side; i++) {
              const difference = image[this.thread.y + j][this.thread.x + i] - patch[j][i];
              sum += difference * difference;
            }
          }
          return sum;
        },
        { output: [size, size], constants: { side }, asyncMode: true },
      );
      const given = [rows(image, n), rows(patch, side)];
      return () => match(...given);
    },
  };
};
