# shellcheck shell=bash
# What ./dev and the scripts beside this one share: installing what is missing, and building.
# Sourcing it turns on strict mode, and moves to the project's root.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$ROOT"
BUILD=$(realpath -m "${LOCKSTEP_BUILD:-build}")
DEPS=$ROOT/.deps
VENV=$DEPS/venv
export LOCKSTEP_BUILD=$BUILD

say() {
    printf '== %s\n' "$*" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Says that an optional part is left out, and why. CI leaves nothing out.
skip() {
    [[ ${CI:-} != true ]] || fail "$*"
    say "skipped: $*"
}

# alone NAME COMMAND...: runs the command once no other script of this checkout is running one under
# that name, so that several ./dev commands can share the installers.
alone() (
    mkdir -p "$DEPS"
    exec {lock}>"$DEPS/$1.lock"
    flock "$lock"
    "${@:2}"
)

apt_get() {
    local root=()
    ((EUID == 0)) || root=(sudo)
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

# apt with a state of its own, in this folder, so that the system gains no second architecture.
arm_apt_get() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$PWD" \
        -o Dir::State::lists="$PWD/lists" -o Dir::State::status=/dev/null \
        -o APT::Sandbox::User="$(id -un)" "$@" >/dev/null
}

# enter_arm_apt FOLDER: moves there, and prepares it for arm_apt_get.
enter_arm_apt() {
    mkdir -p "$1"/{lists,archives}/partial
    cd "$1"
    arm_apt_get update || true # a source may have nothing for arm64
}

missing_packages() {
    local package
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] ||
            echo "$package"
    done
}

install_system_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    apt_get update >&2 || true # one broken source need not stop the install
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "system packages are missing. Install them with: sudo apt-get install ${missing[*]}"
}

# need_packages PACKAGE...: installs those of these Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "there is no apt-get here, so these are taken to be installed: $*"
    elif [[ -n $(missing_packages "$@") ]]; then
        alone apt install_system_packages "$@" || exit 1
    fi
}

# What the library, the command and the C tests are built from.
need_build_packages() {
    need_packages build-essential cmake ninja-build pkg-config \
        "llvm-${LOCKSTEP_LLVM_VERSION:-19}-dev" libsleef-dev libhwloc-dev libatomic-ops-dev \
        libxxhash-dev libcjson-dev libpng-dev libcmocka-dev
    [[ ! ${CC:-} =~ ^clang-([0-9]+)$ ]] ||
        need_packages "$CC" "libclang-rt-${BASH_REMATCH[1]}-dev" "libomp-${BASH_REMATCH[1]}-dev" \
            "lld-${BASH_REMATCH[1]}"
}

# What the commands need for HDF5 and netCDF files. They build without these too.
need_file_packages() {
    need_packages libhdf5-dev libnetcdf-dev
}

install_python_packages() {
    local requirement missing=()
    for requirement in "$@"; do
        grep -qxFs -- "$requirement" "$VENV/installed" || missing+=("$requirement")
    done
    ((${#missing[@]})) || return 0
    if [[ ! -x $VENV/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
        python3 -m venv "$VENV" || return 1
    fi
    say "installing ${missing[*]}"
    "$VENV/bin/pip" install --quiet --disable-pip-version-check --no-compile "${missing[@]}" >&2 &&
        printf '%s\n' "${missing[@]}" >>"$VENV/installed"
}

# need_python_packages REQUIREMENT...: installs them into $VENV, whose programs are in $VENV/bin.
need_python_packages() {
    alone "${VENV##*/}" install_python_packages "$@"
}

need_python_headers() {
    need_python_packages numpy
    [[ -e $("$VENV/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
        need_packages python3-dev
}

# Names in LOCKSTEP_PEERS_PYTHON a Python with three packages that have copies of LLVM. They hold
# NumPy back, so they have an environment of their own, which is shared with bench/.
need_peers_python() {
    if VENV=$DEPS/bench need_python_packages numba==0.68.1 halide==21.0.0 taichi==1.7.4; then
        export LOCKSTEP_PEERS_PYTHON=$DEPS/bench/bin/python
    else
        skip "Numba, Halide and Taichi could not be installed for this Python"
    fi
}

install_conda_packages() {
    local prefix=$DEPS/$1 tool
    shift
    ! grep -qxFs -- "$*" "$prefix/installed" || return 0
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null || continue
        say "installing $* from conda-forge"
        rm -rf "$prefix"
        "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
            "$@" >&2 || return 1
        echo "$*" >"$prefix/installed"
        return 0
    done
    return 1
}

# need_conda_packages NAME SPEC...: installs conda-forge packages under $DEPS/NAME. It returns 1
# where that fails, or where none of micromamba, mamba and conda is there.
need_conda_packages() {
    alone conda install_conda_packages "$@"
}

install_npm_packages() {
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] && return
    say "installing the npm packages of $1"
    npm ci --prefix "$1" --ignore-scripts --omit=optional --no-audit --no-fund --silent
}

# need_npm_packages FOLDER: installs what its lock file lists, unless that is already there.
need_npm_packages() {
    alone npm install_npm_packages "$1"
}

has_recent_node() {
    command -v npm >/dev/null && (($(node -p 'parseInt(process.versions.node)') >= 20))
}

# need_node PART: ends the script if there is no Node.js for that part.
# Debian 12 and Ubuntu 24.04 have only Node.js 18, so conda-forge's comes first.
need_node() {
    ! has_recent_node || return 0
    if need_conda_packages node nodejs=20; then
        PATH=$DEPS/node/bin:$PATH
    else
        need_packages nodejs npm
    fi
    has_recent_node || {
        skip "$1: install Node.js 20 or later, or micromamba"
        exit
    }
}

# in_turn COMMAND...: runs the command once no other script is changing $BUILD.
in_turn() {
    mkdir -p "$BUILD"
    flock --close "$BUILD" "$@"
}

# configure [CMAKE_OPTION]...: prepares $BUILD, and shows CMake's output only if it fails.
configure() {
    local output
    output=$(in_turn cmake -S "$ROOT" -B "$BUILD" -G Ninja \
        ${LOCKSTEP_LLVM_VERSION:+"-DLOCKSTEP_LLVM_VERSION=$LOCKSTEP_LLVM_VERSION"} "$@" 2>&1) ||
        fail "$output"
}

# CI starts no debugger, and runs AArch64 code only under an emulator.
CI_SETTINGS=(-DLOCKSTEP_WERROR=ON '-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -g1 -DNDEBUG'
    -DLOCKSTEP_CROSS_FLAGS=-O0)

# build [TARGET]...: installs what the build needs, and builds these targets, or all, in $BUILD.
build() {
    need_build_packages
    configure ${CI:+"${CI_SETTINGS[@]}"}
    # CI is shown every fault at once, and not the progress.
    in_turn cmake --build "$BUILD" ${1:+--target "$@"} ${CI:+-- -k 0 --quiet} >&2
}
