#!/usr/bin/env bash
# Prints the folder and the key under which the GitHub Action caches the program, as a step's outputs.
set -euo pipefail

# With no key, nothing is restored or saved.
! command -v rocelint >/dev/null || exit 0

cd "$GITHUB_ACTION_PATH"
# All but what the build never reads, so that a new input to it cannot be missed.
sources=$(find . -mindepth 1 \
    \( -path ./.git -o -path ./.github -o -path ./README.md -o -path ./bench -o -path ./docs -o -path ./examples \
    -o -path ./fixtures -o -path ./fuzz -o -path ./target -o -path ./tests \) -prune \
    -o ! -type d -print | LC_ALL=C sort)
contents=$(tr '\n' '\0' <<<"$sources" | xargs -0 git hash-object --no-filters --)
# A job's container has its own C library.
libc=$(getconf GNU_LIBC_VERSION 2>/dev/null || true)
hash=$(printf '%s\n' "${ImageOS:-}" "$libc" "$sources" "$contents" | git hash-object --stdin)

echo "folder=$RUNNER_TEMP/rocelint"
echo "key=rocelint-$RUNNER_OS-$RUNNER_ARCH-$hash"
