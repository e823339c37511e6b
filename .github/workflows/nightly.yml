name: nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  seed:
    runs-on: ubuntu-latest
    outputs:
      seed: ${{ steps.draw.outputs.seed }}
    steps:
      - id: draw
        name: Draw one seed for all shards
        run: echo "seed=$((SRANDOM >> 1))" | tee -a "$GITHUB_OUTPUT"

  shard:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      # The backends are named, so that one that cannot start is an error and not a skip.
      - name: Run the nightly suites
        run: >-
          ./run valfw run --mode nightly --seed "$SEED" --shard "$SHARD/$SHARDS" -n auto
          --backend contract --backend numpy --backend numba --backend opencl
          --report-json "shard-$SHARD.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true
          retention-days: 7

  fuzz:
    needs: seed
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        backend: [numpy, numba, opencl]
    env:
      SEED: ${{ needs.seed.outputs.seed }}
      BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - name: Search for cases that the suites lack
        run: >-
          ./run valfw fuzz --backend "$BACKEND" --seed "$SEED" --time 1200
          --report-json "fuzz-$BACKEND.json"
      - uses: actions/upload-artifact@v7
        if: ${{ failure() }}
        with:
          name: fuzz-${{ matrix.backend }}
          path: fuzz-${{ matrix.backend }}.json
          overwrite: true
          retention-days: 7

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install the lowest versions that pyproject.toml allows
        run: |
          sudo apt-get update
          sudo apt-get install -y pocl-opencl-icd
          pip install uv
          uv venv
          uv pip install --resolution lowest-direct --editable ".[all,onnx,torch]"
      - name: Run the precommit suites
        run: >-
          .venv/bin/valfw run -n auto --backend contract --backend numpy --backend numba
          --backend opencl
      # A few operators, because an old library has faults of its own that are not listed as known.
      - name: Run the adapters, and references that are written with torch
        run: |
          .venv/bin/valfw run neg transpose gather -n auto --backend torch --backend onnxruntime
          uv pip install pytest-timeout
          .venv/bin/pytest tests/checking/test_check_torch.py

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - name: Fetch the previous night's report
        uses: actions/cache/restore@v6
        with:
          path: baseline.json
          key: nightly-report-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-report-
      - id: merge
        name: Merge the shards
        run: |
          options=(--json report.json --html report.html --markdown report.md)
          if [ -f baseline.json ]; then options+=(--baseline baseline.json); fi
          status=0
          ./run valfw report shards/*.json "${options[@]}" || status=$?
          if [ "$status" -le 1 ]; then
            cp report.json baseline.json
            echo "whole=true" >> "$GITHUB_OUTPUT"
          else
            # A shard is lost: show the others, keep the old baseline, and still fail.
            ./run valfw report shards/*.json "${options[@]}" --partial || true
          fi
          cat report.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - name: Keep this report for the next night
        uses: actions/cache/save@v6
        if: ${{ !cancelled() && steps.merge.outputs.whole == 'true' }}
        with:
          path: baseline.json
          key: nightly-report-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            report.html
            report.json
          overwrite: true
