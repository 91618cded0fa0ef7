name: mutgate
description: Install the mutgate that this action comes with, and run `mutgate check` or another command.
inputs:
  arguments:
    description: The command and its arguments, one a line. Empty lines are skipped.
    default: check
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
    - name: Require a platform and a checkout that can be judged
      shell: bash
      env:
        PULL_REQUEST: ${{ github.event.pull_request.head.sha }}
      run: |
        if [ "$RUNNER_OS" = Windows ]; then
          echo "::error::mutgate cannot run tests on Windows. Use a Linux runner, or WSL."
          exit 2
        fi
        if [ "$GITHUB_EVENT_NAME" = pull_request_target ] && ! git merge-base --is-ancestor "$PULL_REQUEST" HEAD; then
          echo "::error::Under pull_request_target the checkout is the base branch, not the change. Use pull_request."
          exit 2
        fi
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false # the job keeps its own Python
    - name: Install mutgate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # On a self-hosted runner, this Python finds its own library only through the variable.
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib"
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
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib"
        unset PYTHON
        arguments=()  # macOS has Bash 3.2, which has no mapfile
        while IFS= read -r line; do [ -z "$line" ] || arguments+=("$line"); done <<<"$ARGUMENTS"
        if [ "${arguments[0]}" = plan ]; then
          matrix=$("$RUNNER_TEMP/mutgate/bin/mutgate" "${arguments[@]}")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"
        else
          "$RUNNER_TEMP/mutgate/bin/mutgate" "${arguments[@]}"
        fi
