name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  x64:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", sessions: lint rust alone together install postgres }
          - { python: "3.11", sessions: oldest }
          - { python: "3.11", sessions: botorch parity }
          - { python: "3.11", sessions: pythons-3.11 }
          - { python: "3.12", sessions: pythons-3.12 }
          - { python: "3.13", sessions: pythons-3.13 }
          - { python: "3.14", sessions: pythons-3.14 }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the install session clones this checkout
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s build ${{ matrix.sessions }}

  cuda:
    # Set the repository variable once a runner with this label is registered. Code from a pull
    # request never runs on it.
    if: vars.HAS_CUDA_RUNNER == 'true' && github.event_name == 'push'
    runs-on: [self-hosted, cuda]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: nvidia-smi # the tests would skip without a GPU
      - run: pip install "nox[uv]"
      - run: nox -s build -- core botorch
      - run: nox -s cuda
