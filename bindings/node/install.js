// npm's install step: builds the library and the addon, and leaves them in native/.
// A tarball's prebuilt ones serve instead, where they load.
// Given a build folder, it works there and keeps it.
'use strict';

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROOT = path.resolve(__dirname, '..', '..');
const NATIVE = path.join(__dirname, 'native');
const PRODUCTS = /^(lockstep\.node|liblockstep\.so\.\d+|.*lockstep.webgpu\.so)$/;

/** CMake names the missing libraries itself, but cannot speak for what it needs to start. */
function requireTools() {
  const tools = [
    ['cmake', 'cmake'],
    ['make', 'build-essential'],
    [(process.env.CC ?? 'cc').split(' ')[0], 'build-essential'],
  ];
  const missing = tools.filter(([command]) => spawnSync(command, ['--version']).error);
  if (missing.length === 0) return;
  const packages = [...new Set(missing.map(([, name]) => name))].join(' ');
  throw new Error(
    'Lockstep needs system packages that are missing. On Debian or Ubuntu, install them with:\n' +
      `  sudo apt-get install ${packages}`,
  );
}

function cmake(...options) {
  const { status, stdout, stderr } = spawnSync('cmake', options, { encoding: 'utf8' });
  if (status !== 0) throw new Error(`${stdout}${stderr}`);
}

function build(folder, options) {
  const headers = require('node-api-headers').include_dir;
  cmake(
    '-S',
    ROOT,
    '-B',
    folder,
    '-DLOCKSTEP_NODE=ON',
    `-DNODE_API_INCLUDE_DIR=${headers}`,
    ...options,
  );
  cmake(
    '--build',
    folder,
    '--target',
    'lockstep_node',
    '--parallel',
    `${os.availableParallelism()}`,
  );
  fs.rmSync(NATIVE, { recursive: true, force: true });
  fs.mkdirSync(NATIVE);
  for (const name of fs.readdirSync(folder).filter((file) => PRODUCTS.test(file))) {
    fs.copyFileSync(path.join(folder, name), path.join(NATIVE, name));
  }
}

function prebuiltLoads() {
  const addon = path.join(__dirname, 'prebuilt', 'lockstep.node');
  return spawnSync(process.execPath, ['--require', addon, '--eval', '0']).status === 0;
}

function install(keptFolder) {
  if (!keptFolder && prebuiltLoads()) return;
  requireTools();
  if (keptFolder) return build(keptFolder, []);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'lockstep-'));
  try {
    build(folder, ['-DCMAKE_BUILD_TYPE=Release', '-DLOCKSTEP_COMMAND=OFF', '-DLOCKSTEP_TESTS=OFF']);
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}

// For a git address, npm first installs a clone only to pack it. Building there would be wasted.
if (!process.env._PACOTE_NO_PREPARE_) {
  try {
    install(process.argv[2]);
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}
