name: mutgate
description: Install the mutgate that this action comes with, and run one command.
inputs:
  arguments:
    description: The command and its arguments, one a line. Empty lines are skipped.
    default: ratchet
  working-directory:
    description: The project's folder.
    default: .
outputs:
  matrix:
    description: What `plan` printed.
    value: ${{ steps.run.outputs.matrix }}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install mutgate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ ! -x "$RUNNER_TEMP/mutgate/bin/mutgate" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/mutgate"
          "$RUNNER_TEMP/mutgate/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
        fi
    - name: Run mutgate
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        arguments=()  # macOS has Bash 3.2, which has no mapfile
        while IFS= read -r line; do [ -z "$line" ] || arguments+=("$line"); done <<<"$ARGUMENTS"
        if [ "${arguments[0]}" = plan ]; then
          matrix=$("$RUNNER_TEMP/mutgate/bin/mutgate" "${arguments[@]}")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
        else
          "$RUNNER_TEMP/mutgate/bin/mutgate" "${arguments[@]}"
        fi
