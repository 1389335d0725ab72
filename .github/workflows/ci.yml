name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Allow the network namespaces that the privacy tests run in
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          PYTHON: python${{ matrix.python }}
      - if: matrix.python == '3.11'
        run: make extension PLATFORM=all
      - if: matrix.python == '3.11'
        uses: actions/upload-artifact@v7
        with:
          name: extension
          path: dist/*.zip

  # Blender's module has no build for these Pythons, so the tests that need it are skipped.
  engine:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.14", "3.15"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install the libraries that Open3D loads
        run: sudo apt-get update && sudo apt-get install -y libegl1 libgl1 libusb-1.0-0
      - run: make test-engine

  # The slow tests include building this system's zip, installing it and rendering with it.
  desktop:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --constraint constraints.txt --editable '.[dev]'
      - run: python scripts/check_install.py
      - run: python -m pytest
