name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu, cc: cc }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, cc: cc }
          - { runner: macos-15, target: aarch64-apple-darwin, cc: cc }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, cc: cc }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, cc: gcc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      COMPILER: ${{ matrix.cc }}
      RUSTUP_TOOLCHAIN: "1.95"
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
          cargo install --locked --path . --target "$TARGET" --root installed
      - name: Try it on this system
        run: |
          installed/bin/cyclediff examples/ti/old examples/ti/new | grep 'filter.c:'
          installed/bin/cyclediff --old "$COMPILER -O3" --new "$COMPILER -O1" examples/kernels.c | grep 'kernels.c:'
          installed/bin/cyclediff bench --old "$COMPILER -O2" --new "$COMPILER -O1" examples/sort.c --budget 10
      - name: Pack
        run: |
          name=cyclediff-$TARGET
          mkdir "$name" packed
          cp -r installed/bin/* README.md CHANGELOG.md LICENSE-* docs examples "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "packed/$name.zip" "$name"
          else
            tar czf "packed/$name.tar.gz" "$name"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: packed

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum cyclediff-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes cyclediff-* SHA256SUMS
