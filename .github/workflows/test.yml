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
      - run: make ${{ matrix.target }}
