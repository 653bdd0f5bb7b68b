# This workflow has not been run. Only actionlint has read it, and nothing has ever run the project on macOS.
name: Test and bundle

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python packaging/bootstrap.py lint
      - run: python packaging/bootstrap.py wheels

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15, macos-15-intel]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
        with:
          python: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install uv, which fetches a Python that is new enough for fast-agent
        run: python -m pip install --constraint packaging/pins.txt uv
      - run: python packaging/bootstrap.py peers
        env:
          # The peers have no pins, and the newest cryptography has no wheel for Intel Macs.
          PIP_PREFER_BINARY: "1"
      - run: python packaging/bootstrap.py test

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A bundle needs a glibc as new as that of the machine that built it.
          - os: ubuntu-24.04
          - os: windows-2025
          - os: macos-15
            triple: aarch64-apple-darwin
          - os: macos-15-intel
            triple: x86_64-apple-darwin
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
        with:
          python: "3.13"
      - name: Install from a wheel and from a git URL
        run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} python packaging/bootstrap.py installs
      - name: Take the wheels for macOS 13, where pip took the runner's
        if: matrix.triple
        env:
          MACOSX_DEPLOYMENT_TARGET: "13.0"
        run: >-
          .venv/bin/uv pip install --reinstall --python-platform ${{ matrix.triple }} --only-binary :all:
          --constraint packaging/pins.txt --requirement pyproject.toml
      - name: Build the bundle
        run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} python packaging/bootstrap.py bundle
      # An artifact by itself loses links and the permission to run.
      - name: Pack the bundle
        working-directory: dist
        run: |
          case $RUNNER_OS in
            Linux) tar -czf bundle.tar.gz skills-inspector ;;
            macOS) ditto -c -k --keepParent "Skills Inspector.app" bundle.zip ;;
            Windows) 7z a bundle.zip skills-inspector ;;
          esac
      - uses: actions/upload-artifact@v6
        with:
          name: skills-inspector-${{ runner.os }}-${{ runner.arch }}
          path: dist/bundle.*
          if-no-files-found: error
