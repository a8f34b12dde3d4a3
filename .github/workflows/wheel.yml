# A tag such as tune-tpe-rs-v0.2.0 builds that folder's sdist and wheel. Nothing is published.
name: wheel

on:
  push:
    tags: ["tune-*-v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "nox[uv]"
      - name: Build the tagged wheel
        run: |
          folder="${GITHUB_REF_NAME%-v*}"
          nox -s build -- "${folder#tune-}"
      - name: Check that its version is the tag's
        run: ls dist/*-"${GITHUB_REF_NAME##*-v}"-*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ github.ref_name }}-${{ matrix.runner }}
          path: dist/
