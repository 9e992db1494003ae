// gpu.js's OpenGL backends. Programs ask them whether they are supported, and none is.

export class GLKernel {
  static readonly mode = 'gpu';
  static readonly isSupported = false as boolean;
  static readonly features = Object.freeze({});

  readonly context = null;

  constructor() {
    throw new Error(`${new.target.name} is not supported without OpenGL; use gpu.createKernel()`);
  }
}

export class WebGLKernel extends GLKernel {}
export class WebGL2Kernel extends WebGLKernel {}
export class HeadlessGLKernel extends WebGLKernel {}
