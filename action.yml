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
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh"
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
