name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Compare the tag with Cargo.toml
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "rocelint").version')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error file=Cargo.toml::The tag is $GITHUB_REF_NAME, but the version is $version"
            exit 1
          fi

  build:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own architecture, so each can be run.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      # Needs no Visual C++ runtime, and gives the main thread the 8 MiB of stack that it has elsewhere.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static -C link-arg=/STACK:8388608
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: stable
          args: --release --locked --out dist
      - name: Install the wheel and run it
        run: |
          python -m pip install --no-index dist/*.whl
          [[ $(rocelint --version) == "rocelint ${GITHUB_REF_NAME#v}" ]] || exit 1
          rocelint check --strict fixtures/pair
          code=0
          rocelint check fixtures/wrong-priority || code=$?
          [[ $code == 1 ]] || exit 1
      - name: Archive the program that was run
        env:
          ARCHIVE: dist/rocelint-${{ matrix.target }}
        run: |
          if [[ $RUNNER_OS == Windows ]]; then
            cp "$(command -v rocelint.exe)" .
            python -m zipfile --create "$ARCHIVE.zip" rocelint.exe LICENSE
          else
            cp "$(command -v rocelint)" .
            tar -czf "$ARCHIVE.tar.gz" rocelint LICENSE
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum rocelint-* >SHA256SUMS
          options=(--verify-tag --generate-notes)
          [[ $GITHUB_REF_NAME != *-* ]] || options+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${options[@]}" rocelint-* SHA256SUMS
