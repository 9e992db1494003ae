// One launch, with long work in each cell.
'use strict';

const { means, noise, oneKernel, rows } = require('../data');

exports['matrix product'] = () => {
  const n = 768;
  const [a, b] = [noise(n * n, 16), noise(n * n, 17)];
  return {
    plain() {
      const product = new Float32Array(n * n);
      for (let y = 0; y < n; y++) {
        for (let k = 0; k < n; k++) {
          const factor = a[y * n + k];
          for (let x = 0; x < n; x++) product[y * n + x] += factor * b[k * n + x];
        }
      }
      return product;
    },
    build(gpu) {
      const multiply = gpu.createKernel(
        function (a, b) {
          let sum = 0;
          for (let k = 0; k < this.constants.n; k++)
            sum += a[this.thread.y][k] * b[k][this.thread.x];
          return sum;
        },
        { output: [n, n], constants: { n }, asyncMode: true },
      );
      const factors = [rows(a, n), rows(b, n)];
      return () => multiply(...factors);
    },
  };
};

// The acceleration of each body, as an Array(3) a cell.
exports['n-body'] = () => {
  const n = 12288;
  const bodies = [18, 19, 20, 21].map((seed) => noise(n, seed));
  function pull(xs, ys, zs, masses) {
    const x = xs[this.thread.x];
    const y = ys[this.thread.x];
    const z = zs[this.thread.x];
    let ax = 0,
      ay = 0,
      az = 0;
    for (let j = 0; j < this.constants.n; j++) {
      const dx = xs[j] - x;
      const dy = ys[j] - y;
      const dz = zs[j] - z;
      const square = dx * dx + dy * dy + dz * dz + 0.01;
      const strength = masses[j] / (square * Math.sqrt(square));
      ax += strength * dx;
      ay += strength * dy;
      az += strength * dz;
    }
    return [ax, ay, az];
  }
  const settings = { output: [n], constants: { n } };
  return {
    ...oneKernel(pull, settings, ...bodies),
    plain: () =>
      Array.from({ length: n }, (_, x) => pull.apply({ ...settings, thread: { x } }, bodies)),
  };
};

exports['monte carlo'] = () => {
  function estimatePi() {
    let hits = 0;
    for (let i = 0; i < 512; i++) {
      const x = Math.random();
      const y = Math.random();
      if (x * x + y * y < 1) hits++;
    }
    return (4 * hits) / 512;
  }
  return { ...oneKernel(estimatePi, { output: [65536] }), summarise: means(4), tolerance: 2e-3 };
};

// Van der Pol oscillators from many starting points.
exports.rk4 = () => {
  function integrate(starts) {
    const h = 0.005;
    let x = starts[this.thread.x];
    let v = 0;
    for (let step = 0; step < 1000; step++) {
      const a1 = (1 - x * x) * v - x;
      const x2 = x + (h / 2) * v;
      const v2 = v + (h / 2) * a1;
      const a2 = (1 - x2 * x2) * v2 - x2;
      const x3 = x + (h / 2) * v2;
      const v3 = v + (h / 2) * a2;
      const a3 = (1 - x3 * x3) * v3 - x3;
      const x4 = x + h * v3;
      const v4 = v + h * a3;
      const a4 = (1 - x4 * x4) * v4 - x4;
      x += (h / 6) * (v + 2 * v2 + 2 * v3 + v4);
      v += (h / 6) * (a1 + 2 * a2 + 2 * a3 + a4);
    }
    return x;
  }
  const n = 32768;
  return oneKernel(
    integrate,
    { output: [n] },
    noise(n, 23, (value) => 0.5 + 2 * value),
  );
};

exports['escape time'] = () => {
  function mandelbrot() {
    const re = -2 + (2.6 * this.thread.x) / this.constants.n;
    const im = -1.3 + (2.6 * this.thread.y) / this.constants.n;
    let x = 0,
      y = 0,
      count = 0;
    while (count < 600 && x * x + y * y <= 4) {
      const next = x * x - y * y + re;
      y = 2 * x * y + im;
      x = next;
      count++;
    }
    return count;
  }
  const n = 1024;
  return { ...oneKernel(mandelbrot, { output: [n, n], constants: { n } }), tolerance: 5e-3 };
};

// The depth of a lattice of spheres over a floor.
exports['ray marching'] = () => {
  function march() {
    const u = this.thread.x / this.constants.n - 0.5;
    const v = this.thread.y / this.constants.n - 0.5;
    const scale = 1 / Math.sqrt(u * u + v * v + 1);
    let depth = 0;
    for (let step = 0; step < 128; step++) {
      const x = 0.3 + u * scale * depth;
      const y = 0.4 + v * scale * depth;
      const z = scale * depth;
      const dx = x - 2 * Math.floor(x / 2) - 1;
      const dy = y - 2 * Math.floor(y / 2) - 1;
      const dz = z - 2 * Math.floor(z / 2) - 1;
      const gap = Math.min(Math.sqrt(dx * dx + dy * dy + dz * dz) - 0.45, y + 3);
      if (gap < 0.001 || depth > 40) break;
      depth += gap;
    }
    return depth;
  }
  const n = 896;
  return { ...oneKernel(march, { output: [n, n], constants: { n } }), tolerance: 5e-3 };
};

// Diffuse spheres under a sky. A sphere is five numbers: its centre, radius and albedo.
exports['path tracing'] = () => {
  function trace(spheres) {
    let light = 0;
    for (let sample = 0; sample < 24; sample++) {
      let x = 0,
        y = 1,
        z = -4,
        carried = 1;
      let dx = (this.thread.x + Math.random()) / this.constants.n - 0.5;
      let dy = (this.thread.y + Math.random()) / this.constants.n - 0.6;
      let dz = 1;
      for (let bounce = 0; bounce < 5; bounce++) {
        const scale = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz);
        dx *= scale;
        dy *= scale;
        dz *= scale;
        let nearest = 1000,
          hit = -1;
        for (let i = 0; i < this.constants.count; i++) {
          const ox = spheres[5 * i] - x;
          const oy = spheres[5 * i + 1] - y;
          const oz = spheres[5 * i + 2] - z;
          const along = ox * dx + oy * dy + oz * dz;
          const square =
            along * along - ox * ox - oy * oy - oz * oz + spheres[5 * i + 3] * spheres[5 * i + 3];
          if (square > 0) {
            const distance = along - Math.sqrt(square);
            if (distance > 0.01 && distance < nearest) {
              nearest = distance;
              hit = 5 * i;
            }
          }
        }
        if (hit < 0) {
          light += carried * (0.6 + 0.4 * dy);
          break;
        }
        x += nearest * dx;
        y += nearest * dy;
        z += nearest * dz;
        carried *= spheres[hit + 4];
        const height = 2 * Math.random() - 1;
        const angle = 2 * Math.PI * Math.random();
        const ring = 0.999 * Math.sqrt(1 - height * height);
        dx = (x - spheres[hit]) / spheres[hit + 3] + ring * Math.cos(angle);
        dy = (y - spheres[hit + 1]) / spheres[hit + 3] + 0.999 * height;
        dz = (z - spheres[hit + 2]) / spheres[hit + 3] + ring * Math.sin(angle);
      }
    }
    return light / 24;
  }
  const [n, count] = [320, 9];
  const spheres = new Float32Array(5 * count);
  spheres.set([0, -30, 0, 30, 0.6]);
  for (let i = 1; i < count; i++) {
    spheres.set([1.4 * Math.cos(i * 0.8), 0.45, 1.4 * Math.sin(i * 0.8), 0.5, 0.3 + i / 16], 5 * i);
  }
  const settings = { output: [n, n], constants: { n, count } };
  return { ...oneKernel(trace, settings, spheres), summarise: means(32), tolerance: 5e-3 };
};
