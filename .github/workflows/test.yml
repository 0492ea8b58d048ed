name: Test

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
        include:
          - { os: ubuntu-latest, run: .ci/run }
          - { os: macos-latest, install: brew install ffmpeg, run: tests/run }
          - { os: windows-latest, install: choco install ffmpeg --no-progress, run: tests/run }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.100 --profile minimal --component clippy,rustfmt && rustup default 1.100
      - if: runner.os == 'Linux'
        run: rustup target add wasm32-unknown-unknown aarch64-apple-darwin
      - if: runner.os == 'Linux'
        uses: actions/setup-node@v6
        with: { node-version: 26 }
      - if: matrix.install
        run: ${{ matrix.install }}
      - if: runner.os == 'macOS'
        name: Check accuracy on Metal
        run: cargo run --locked --profile test -p infinity-cli -- check --backend gpu
      - if: ${{ !cancelled() }}
        run: ${{ matrix.run }}
