#!/usr/bin/env bash
# The body of the GitHub Action. action.yml passes its inputs in the environment.
# `action.sh install` stops once the program is on PATH.
set -euo pipefail

if ! command -v rocelint >/dev/null; then
    [[ ${ROCELINT_CACHE_HIT:-} == true ]] ||
        cargo install --quiet --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/rocelint"
    PATH=$RUNNER_TEMP/rocelint/bin:$PATH
    echo "$RUNNER_TEMP/rocelint/bin" >>"$GITHUB_PATH"
fi
[[ ${1:-} != install ]] || exit 0

base=${INPUT_BASE:-$EVENT_BASE}
# A pull request is checked out as a merge into its target, which may have moved since the event.
# The commit's own text names its parents even in a shallow clone.
if [[ -z $INPUT_BASE && $GITHUB_EVENT_NAME == pull_request && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
    base=$(git cat-file commit HEAD | sed -n '2s/^parent //p')
fi

# The push that creates a branch has a base of zeros.
if [[ $base =~ ^(none|0*)$ ]]; then
    arguments=(check)
else
    if ! git rev-parse --quiet --verify --end-of-options "$base^{commit}" >/dev/null; then
        git fetch --quiet --no-tags --depth=1 --end-of-options origin "${base#origin/}"
        base=$(git rev-parse FETCH_HEAD)
    fi
    arguments=(diff "--base=$base")
fi
arguments+=("--fail-on=$INPUT_FAIL_ON")
[[ $INPUT_STRICT != true ]] || arguments+=(--strict)

rocelint "${arguments[@]}" --format markdown -- "$INPUT_PATH" >>"$GITHUB_STEP_SUMMARY" || [[ $? == 1 ]]
rocelint "${arguments[@]}" --format github -- "$INPUT_PATH"
