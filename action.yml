name: Probative
description: Runs a replay or an attack, puts the report in the job's summary, and fails when a gate does
inputs:
  arguments:
    description: What follows `probative`, split as a shell would and never expanded
    required: true
runs:
  using: composite
  steps:
    - name: Build it, unless it is installed
      shell: bash
      run: command -v probative || cargo install --locked --no-default-features --path "$GITHUB_ACTION_PATH/crates/cli"
    - name: Run it
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -d '' words < <(xargs printf '%s\0' <<< "$ARGUMENTS")
        probative "${words[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
