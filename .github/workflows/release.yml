name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  linux:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: packaging/install-sandbox
      - run: cargo test --workspace --locked
      - name: Build against an older glibc than the runner's, so that older systems can run it
        run: >-
          docker run --rm --volume "$PWD:/src" --workdir /src rust:1.95-bookworm
          cargo build --release --locked --package probative --target-dir target/bookworm
      - run: pip install build hatchling wheel && npm ci
      - run: packaging/build target/bookworm/release/probative dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist/probative*
  macos:
    strategy:
      matrix:
        runner: [macos-26, macos-26-intel]
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "13.0"
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked --package probative
      - name: Try it, since the whole suite of tests needs Linux
        run: |
          target/release/probative replay examples/history.csv --agent builtin:lookup --gate 'macro_f1>=0.5'
          target/release/probative verify examples/incident/case.json --data examples/incident
          target/release/probative doctor
      - run: packaging/archive target/release/probative dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist/probative*
  release:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: built
      - name: Gather the packages, with one copy of the SDKs that both Linux runners made
        run: |
          mkdir dist
          find built -type f -exec cp {} dist ';'
          cd dist
          sha256sum probative* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
