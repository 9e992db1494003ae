#!/usr/bin/env bash
# The linters that cover the whole tree. Takes format, tidy, includes, scripts, or reformat.
source "$(dirname "$0")/common.sh"

# Pinned, so that a new release cannot fail an old commit.
RUFF=ruff==0.17.8

# on_sources PATTERN... -- COMMAND...: runs the command on the matching files that git would keep.
on_sources() {
    local patterns=()
    while [[ $1 != -- ]]; do
        patterns+=("$1")
        shift
    done
    shift
    git ls-files -z --cached --others --exclude-standard "${patterns[@]}" | xargs -0 "$@"
}

case ${1:-} in
format)
    need_packages clang-format-19
    need_python_packages "$RUFF"
    on_sources '*.c' '*.h' '*.cpp' -- clang-format-19 --dry-run --Werror
    "$VENV/bin/ruff" format --check --quiet
    ;;
reformat)
    need_packages clang-format-19
    need_python_packages "$RUFF"
    on_sources '*.c' '*.h' '*.cpp' -- clang-format-19 -i
    "$VENV/bin/ruff" format --quiet
    ;;
tidy)
    need_packages clang-tidy-19 libomp-19-dev
    build all
    output=$(run-clang-tidy-19 -p "$BUILD" -quiet -j "$(nproc)" 2>&1) ||
        fail "clang-tidy found faults:"$'\n'"$(grep -E -A2 ': (warning|error): ' <<<"$output")"
    ;;
includes)
    need_python_packages pytest mypy
    "$VENV/bin/mypy" --strict --cache-dir "$BUILD/mypy-tools" tools/*.py
    "$VENV/bin/pytest" --quiet tests/tools
    on_sources '*.c' '*.h' '*.cpp' -- "$VENV/bin/python" tools/includes.py
    ;;
scripts)
    need_packages shellcheck
    need_python_packages "$RUFF"
    on_sources '*.sh' dev .ci/run -- shellcheck --external-sources --source-path=SCRIPTDIR
    "$VENV/bin/ruff" check --quiet
    ;;
*) fail "usage: $0 format|tidy|includes|scripts|reformat" ;;
esac
