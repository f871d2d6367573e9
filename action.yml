name: Probative
description: Runs a replay or an attack, puts the report in the job's summary, and fails when a gate does
inputs:
  arguments:
    description: What follows `probative`, split as a shell would and never expanded
    required: true
  sandbox:
    description: With true, installs what an attack on a command needs. It takes a Debian or Ubuntu runner with sudo
    default: "false"
runs:
  using: composite
  steps:
    - name: Install what the sandbox needs
      if: inputs.sandbox == 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/install-sandbox"'
    - name: Build it, unless it is installed
      shell: bash
      run: command -v probative || cargo install --locked --no-default-features --path "$GITHUB_ACTION_PATH/crates/cli"
    - name: Run it
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -eo pipefail
        refuse() {
          echo "::error title=Probative::The arguments $1" >&2
          exit 2
        }
        # The text is split here, since eval would expand it and xargs quotes by rules of its own.
        words=()
        word=
        in_word=
        quote=
        for ((at = 0; at < ${#ARGUMENTS}; at++)); do
          character=${ARGUMENTS:at:1}
          if [[ $character == \\ && $quote != "'" ]]; then
            at=$((at + 1))
            character=${ARGUMENTS:at:1}
            [[ $character ]] || refuse "end in a backslash. Remove it, or double it."
            [[ $character != $'\n' ]] || continue
            # Within double quotes, a backslash escapes only these four.
            if [[ $quote && $character != [\"\\\$\`] ]]; then
              word+=\\
            fi
            word+=$character
            in_word=yes
          elif [[ $character == "$quote" ]]; then
            quote=
          elif [[ ! $quote && $character == [\"\'] ]]; then
            quote=$character
            in_word=yes
          elif [[ ! $quote && $character == [$' \t\r\n'] ]]; then
            [[ ! $in_word ]] || words+=("$word")
            word=
            in_word=
          else
            word+=$character
            in_word=yes
          fi
        done
        [[ ! $quote ]] || refuse "have a quote ($quote) that is never closed. Put an apostrophe in double quotes, as in \"it's\"."
        [[ ! $in_word ]] || words+=("$word")
        [[ ${#words[@]} != 0 ]] || refuse "are empty. Give what follows probative, such as: replay history.csv"
        probative "${words[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
