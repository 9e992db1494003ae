// A graphical kernel's picture.

/** RGBA bytes, with the row of y = 0 first. */
export interface Picture {
  bytes: Uint8ClampedArray;
  width: number;
}

/** A copy in a canvas's order, where y = 0 is the last row, or with `flip` in WebGL's. */
export function pixelsOf(picture: Picture | undefined, flip: boolean): Uint8ClampedArray {
  if (!picture) throw new Error('getPixels() needs a graphical kernel that has been called');
  const { bytes, width } = picture;
  if (flip) return bytes.slice();
  const pixels = new Uint8ClampedArray(bytes.length);
  for (let start = 0; start < bytes.length; start += 4 * width) {
    pixels.set(bytes.subarray(start, start + 4 * width), bytes.length - start - 4 * width);
  }
  return pixels;
}
