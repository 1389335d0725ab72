name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
      - if: matrix.python == '3.11'
        run: make extension PLATFORM=all
      - if: matrix.python == '3.11'
        uses: actions/upload-artifact@v4
        with:
          name: extension
          path: dist/*.zip
