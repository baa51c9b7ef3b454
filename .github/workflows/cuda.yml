# Needs a self-hosted runner with the label `gpu`, an NVIDIA driver and Python 3.11 or later.
name: CUDA

on:
  workflow_dispatch:
    inputs:
      torch:
        description: The torch release
        default: "2.16"

permissions:
  contents: read

jobs:
  cuda:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 45
    env:
      RELEASE: ${{ inputs.torch }}
    steps:
      - uses: actions/checkout@v6
      - name: Install torch beside errmatrix's dependencies
        run: |
          python3 -m venv "$RUNNER_TEMP/gpu"
          "$RUNNER_TEMP/gpu/bin/pip" install --quiet ".[torch,pytest]" "torch==$RELEASE.*"
      - run: |
          "$RUNNER_TEMP/gpu/bin/errmatrix" gpu --budget 1800
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: cuda
          path: errmatrix-out/gpu
