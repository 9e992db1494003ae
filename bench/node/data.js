// Inputs for the workloads, and the pieces of plain JavaScript that several share.
'use strict';

/** A xorshift generator of numbers in [0, 1). */
function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b9) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) / 2 ** 24;
  };
}

function noise(count, seed, shape = (value) => value) {
  const next = generator(seed);
  return Float32Array.from({ length: count }, () => shape(next()));
}

/** A square grid, flat. */
function grid(n, valueAt) {
  return Float32Array.from({ length: n * n }, (_, i) => valueAt(i % n, Math.floor(i / n)));
}

/** A picture with gradients, edges and grain, moved `shift` pixels to the right. */
function picture(n, shift = 0) {
  return grid(n, (column, y) => {
    const x = column - shift;
    const tile = (Math.floor((x + 64) / 48) + Math.floor(y / 40)) % 2;
    return 0.3 * tile + 0.2 * Math.sin(x / 7) * Math.cos(y / 5) + 0.1 * Math.sin((x + y) / 3) + 0.3;
  });
}

/** The rows of a flat array, as adjacent views. */
function rows(flat, width) {
  return Array.from({ length: flat.length / width }, (_, y) =>
    flat.subarray(y * width, (y + 1) * width),
  );
}

/** Calls `step(from, to, t)` on two buffers in turn, and returns the last one written. */
function alternate(start, steps, step) {
  let [from, to] = [start.slice(), start.slice()];
  for (let t = 0; t < steps; t++) {
    step(from, to, t);
    [from, to] = [to, from];
  }
  return from;
}

/** Runs a kernel as plain JavaScript. Where each cell is long work, that is the direct algorithm. */
function eachCell(kernel, { output: [width, height = 1], constants }, ...values) {
  const result = new Float32Array(width * height);
  const self = { thread: { x: 0, y: 0 }, constants };
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      self.thread.x = x;
      self.thread.y = y;
      result[y * width + x] = kernel.apply(self, values);
    }
  }
  return result;
}

/** A workload of one such kernel. */
function oneKernel(kernel, settings, ...values) {
  return {
    plain: () => eachCell(kernel, settings, ...values),
    build(gpu) {
      const run = gpu.createKernel(kernel, { ...settings, asyncMode: true });
      return () => run(...values);
    },
  };
}

/** The settings of a kernel that a loop in JavaScript calls. gpu.js has threads only with `asyncMode`. */
const PER_PASS = { pipeline: true, immutable: true, asyncMode: true };

/** A texture's values. gpu.js's webasm mode gives arrays in place of textures. */
function read(texture) {
  return texture.toArray ? texture.toArray() : texture;
}

/** Makes a function that brings an array to the kernels' side. `output` has one axis or two. */
function uploader(gpu, output) {
  const place = output.length === 1 ? '[this.thread.x]' : '[this.thread.y][this.thread.x]';
  return gpu.createKernel(`function (a) { return a${place}; }`, { ...PER_PASS, output });
}

/** The means of `count` equal parts, for results that are random cell by cell. */
function means(count) {
  return (values) =>
    rows(values, values.length / count).map((part) => part.reduce((a, b) => a + b) / part.length);
}

module.exports = {
  alternate,
  generator,
  grid,
  means,
  noise,
  oneKernel,
  PER_PASS,
  picture,
  read,
  rows,
  uploader,
};
