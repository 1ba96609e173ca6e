name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-thorough, test-container]
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # The installer is tested on the last release.
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.target == 'test-container'
      - run: make ${{ matrix.target }}
