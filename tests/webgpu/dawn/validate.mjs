// Has Dawn validate the shaders in a folder's files: node validate.mjs FOLDER
// wgpu accepts some WGSL that the specification forbids. Dawn's null backend needs no GPU.
import console from 'node:console';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { create } from 'webgpu';

const folder = process.argv[2];
const shaders = new Map();
for (const name of readdirSync(folder)) {
  // A listing holds several shaders, each under a comment that names it.
  for (const code of readFileSync(join(folder, name), 'utf8').split(/^(?=\/\/ )/m)) {
    const needsExtension = /\b([fiu]64|f16|subgroup_id)\b/.test(code);
    if (code.includes('@compute') && !needsExtension) shaders.set(code, name);
  }
}

const gpu = create(['backend=null']);
const device = await (await gpu.requestAdapter()).requestDevice();
let refused = 0;
for (const [code, name] of shaders) {
  device.pushErrorScope('validation');
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (error) {
    refused++;
    console.error(`${join(folder, name)}: ${code.split('\n', 1)[0]}\n${error.message}`);
  }
}
device.destroy();
console.log(`Dawn accepted ${shaders.size - refused} of ${shaders.size} shaders`);
process.exit(refused || shaders.size === 0 ? 1 : 0);
