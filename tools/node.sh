#!/usr/bin/env bash
# The Node.js package: deps, test, lint, bench and install-check.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

deps() {
    need_node "the Node.js package"
    need_npm_packages .
    need_npm_packages bench/node
}

# Builds the addon in $BUILD, and the TypeScript.
build_package() {
    deps
    build lockstep
    in_turn node bindings/node/install.js "$BUILD"
    npx tsc -p bindings/node
}

lint() {
    deps
    npx eslint --config bindings/node/eslint.config.mjs bindings/node bench/node tests/webgpu/dawn \
        tests/editors
    npx tsc -p bindings/node --noEmit
    npx prettier --log-level warn --check '{bindings,bench}/node/**/*.{ts,js,mjs}' \
        '!bindings/node/dist/**' tests/editors
    printf '%s\n' bindings/node/addon/*.c | xargs -P "$(nproc)" -I{} clang-tidy-19 --quiet {} -- \
        -std=gnu11 -D_GNU_SOURCE -Iinclude -isystem node_modules/node-api-headers/include
}

# npm packs a clone, and builds what it packed. Then it removes both the clone and the build tree.
install_check() {
    deps
    need_build_packages
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    local url
    url=git+file://$ROOT#$(git rev-parse HEAD)
    say "npm install $url"
    cp bindings/node/tests/installed.mjs "$scratch"
    cd "$scratch"
    echo '{}' >package.json
    npm install --no-audit --no-fund "$url"
    node installed.mjs
}

verb=${1:-}
shift || true
case $verb in
deps) deps ;;
test)
    tools/webgpu.sh deps
    need_packages mesa-vulkan-drivers libvulkan1
    build_package
    node --test "$@" bindings/node/tests/*.test.js tests/editors/*.test.js
    ;;
lint) lint ;;
bench)
    build_package
    node bench/node/main.js "$@"
    ;;
install-check) install_check ;;
*) fail "usage: tools/node.sh deps|test|lint|bench|install-check" ;;
esac
