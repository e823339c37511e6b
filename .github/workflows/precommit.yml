name: precommit

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: precommit-${{ github.ref }}
  cancel-in-progress: true

jobs:
  precommit:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
      - name: Lint, test and run the precommit suites
        run: .ci/run

  # The suites alone: valfw's own tests need Debian's tools for x86-64.
  other-machines:
    strategy:
      fail-fast: false
      matrix:
        include:
          - machine: ubuntu-24.04-arm
            backends: contract numpy numba opencl
          # ./run cannot install an OpenCL driver here, and goes on without one.
          - machine: macos-latest
            backends: contract numpy numba
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 45
    env:
      BACKENDS: ${{ matrix.backends }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
          cache: pip
      # The backends are named, so that one that cannot start is an error and not a skip.
      - name: Run the precommit suites
        run: |
          options=()
          for backend in $BACKENDS; do options+=(--backend "$backend"); done
          ./run valfw run -n auto "${options[@]}"
