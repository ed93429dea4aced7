name: rocelint
description: Check that a change keeps RoCE lossless from NIC to NIC.

inputs:
  path:
    description: The folder that holds the configs and captures.
    default: .
  base:
    description: >-
      The revision to compare with, or `none` to report every finding.
      By default, what the pull request or push started from.
    default: ""
  fail-on:
    description: The lowest severity that fails the step (error, warning, note or never).
    default: error
  strict:
    description: Whether the verdict `unverified` fails the step too.
    default: "false"

runs:
  using: composite
  steps:
    # A cache that cannot be used costs a build, and never the job.
    - id: cache
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action-key.sh" >>"$GITHUB_OUTPUT"
      continue-on-error: true
    - id: restore
      if: steps.cache.outputs.key
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.cache.outputs.key }}
      continue-on-error: true
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" install
      env:
        ROCELINT_CACHE_HIT: ${{ steps.restore.outputs.cache-hit }}
    # Saved before the check, whose findings may fail the job.
    - if: steps.cache.outputs.key && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.cache.outputs.key }}
      continue-on-error: true
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
