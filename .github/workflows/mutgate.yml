name: mutgate
on:
  workflow_call:
    inputs:
      mutgate-repository:
        description: The repository that holds mutgate, as OWNER/NAME.
        type: string
        required: true
      mutgate-ref:
        description: Its tag or commit.
        type: string
        required: true
      requirements:
        description: pip's arguments to install the project and its tests' needs, one a line.
        type: string
        default: --editable=.
      python-version:
        description: The project's Python.
        type: string
        default: "3.12"
      working-directory:
        description: The project's folder.
        type: string
        default: .
      shards:
        description: How many jobs measure.
        type: number
        default: 4
      lane:
        description: cpu, gpu or all.
        type: string
        default: all
      since:
        description: On a pull request, measure the changed modules first.
        type: boolean
        default: false
      cpu-runner:
        description: The label of the machines with no device.
        type: string
        default: ubuntu-latest
      gpu-runner:
        description: The label of the machines with one.
        type: string
        default: gpu
      timeout-minutes:
        description: For each shard.
        type: number
        default: 60
      coverage-artifact:
        description: An artifact of this run that holds coverage.json, to check the floors.
        type: string
        default: ""
    secrets:
      mutgate-token:
        description: Reads mutgate-repository, if that is private.
        required: false
permissions:
  contents: read
env:
  SELECTION: |
    --lane=${{ inputs.lane }}
    ${{ inputs.since && github.base_ref && format('--since=origin/{0}', github.base_ref) || '' }}
  AGAINST: >-
    ${{ github.event.merge_group && format('--against={0}', github.event.merge_group.base_sha)
    || github.base_ref && format('--against=origin/{0}', github.base_ref)
    || github.event.before && !github.event.created && format('--against={0}', github.event.before) || '' }}
jobs:
  plan:
    runs-on: ${{ inputs.cpu-runner }}
    timeout-minutes: 20
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      call: ${{ steps.call.outputs.name }}
    steps:
      - name: Name this call
        # Two calls in one run share its artifacts and caches, so each needs names of its own.
        id: call
        shell: bash
        env:
          INPUTS: ${{ toJSON(inputs) }}
        run: echo "name=mutgate-$(cksum <<<"$INPUTS" | cut -d ' ' -f 1)" >>"$GITHUB_OUTPUT"
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ inputs.mutgate-repository }}
          ref: ${{ inputs.mutgate-ref }}
          token: ${{ secrets.mutgate-token || github.token }}
          path: .mutgate-tool
          persist-credentials: false
      - run: echo /.mutgate-tool/ >>.git/info/exclude
      - uses: ./.mutgate-tool/.github/actions/mutgate
        id: plan
        with:
          working-directory: ${{ inputs.working-directory }}
          arguments: |
            plan
            --shards=${{ inputs.shards }}
            --format=github
            ${{ env.SELECTION }}
  shard:
    needs: plan
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.lane == 'gpu' && inputs.gpu-runner || inputs.cpu-runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ inputs.mutgate-repository }}
          ref: ${{ inputs.mutgate-ref }}
          token: ${{ secrets.mutgate-token || github.token }}
          path: .mutgate-tool
          persist-credentials: false
      - run: echo /.mutgate-tool/ >>.git/info/exclude
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ inputs.python-version }}
      - name: Install the project
        shell: bash
        working-directory: ${{ inputs.working-directory }}
        env:
          REQUIREMENTS: ${{ inputs.requirements }}
        run: |
          requirements=()
          while read -r line; do
            case "$line" in
              "") ;;
              -*\ *) requirements+=("${line%% *}" "${line#* }") ;;  # as in `-r FILE`
              *) requirements+=("$line") ;;
            esac
          done <<<"$REQUIREMENTS"
          python -m venv --upgrade-deps "$RUNNER_TEMP/project"
          "$RUNNER_TEMP/project/bin/pip" install pytest coverage "${requirements[@]}"
      - uses: actions/cache/restore@v5
        with:
          path: ${{ inputs.working-directory }}/.mutgate/cache.sqlite
          key: ${{ needs.plan.outputs.call }}-${{ matrix.shard }}-${{ github.sha }}-${{ github.run_attempt }}
          restore-keys: ${{ needs.plan.outputs.call }}-${{ matrix.shard }}-
      - uses: ./.mutgate-tool/.github/actions/mutgate
        timeout-minutes: ${{ inputs.timeout-minutes }} # on the step, so that the cache is still saved
        with:
          working-directory: ${{ inputs.working-directory }}
          arguments: |
            run
            --shard=${{ matrix.shard }}
            --python=${{ runner.temp }}/project
            --output=${{ runner.temp }}/shard-${{ matrix.number }}.json
            ${{ env.SELECTION }}
      - uses: actions/cache/save@v5
        # Also after a failure or a time-out, since the finished verdicts still hold.
        if: always()
        with:
          path: ${{ inputs.working-directory }}/.mutgate/cache.sqlite
          key: ${{ needs.plan.outputs.call }}-${{ matrix.shard }}-${{ github.sha }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ needs.plan.outputs.call }}-shard-${{ matrix.number }}
          path: ${{ runner.temp }}/shard-${{ matrix.number }}.json
          if-no-files-found: error
          overwrite: true
  gate:
    needs: [plan, shard]
    # A skipped job would count as a passed check.
    if: always()
    runs-on: ${{ inputs.cpu-runner }}
    timeout-minutes: 20
    steps:
      - name: Require every shard
        env:
          RESULT: ${{ needs.shard.result }}
        run: test "$RESULT" = success
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ inputs.mutgate-repository }}
          ref: ${{ inputs.mutgate-ref }}
          token: ${{ secrets.mutgate-token || github.token }}
          path: .mutgate-tool
          persist-credentials: false
      - run: echo /.mutgate-tool/ >>.git/info/exclude
      - uses: actions/download-artifact@v7
        with:
          pattern: ${{ needs.plan.outputs.call }}-shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards
      - id: shards
        run: printf '%s\n' 'files<<END' "$RUNNER_TEMP"/shards/*.json END >>"$GITHUB_OUTPUT"
      - uses: ./.mutgate-tool/.github/actions/mutgate
        with:
          working-directory: ${{ inputs.working-directory }}
          arguments: |
            ratchet
            --format=github
            ${{ steps.shards.outputs.files }}
            ${{ env.SELECTION }}
            ${{ env.AGAINST }}
      - uses: actions/download-artifact@v7
        id: coverage
        # A failed ratchet must not hide the floors.
        if: ${{ !cancelled() && inputs.coverage-artifact && steps.shards.outcome == 'success' }}
        with:
          name: ${{ inputs.coverage-artifact }}
          path: ${{ runner.temp }}/coverage
      - uses: ./.mutgate-tool/.github/actions/mutgate
        if: ${{ !cancelled() && steps.coverage.outcome == 'success' }}
        with:
          working-directory: ${{ inputs.working-directory }}
          arguments: |
            floors
            --format=github
            ${{ runner.temp }}/coverage/coverage.json
            ${{ env.AGAINST }}
