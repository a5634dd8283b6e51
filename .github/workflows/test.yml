name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: "24"
      - uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes strace
      - run: install/make-environment .venv --quiet --editable '.[dev]'
      - name: Lint
        run: |
          .venv/bin/ruff check
          .venv/bin/ruff format --check
          .venv/bin/lint-imports
          .venv/bin/mypy
      - run: install/test -q --numprocesses 2
        env:
          # With CI set, a test that lacks a program fails. macOS has no strace, so there it is skipped.
          CI: ${{ runner.os == 'Linux' && 'true' || '' }}
