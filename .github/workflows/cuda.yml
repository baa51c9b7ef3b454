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
      - uses: actions/checkout@v4
      - name: Install torch beside errmatrix's dependencies
        run: |
          python3 -m venv "$RUNNER_TEMP/gpu"
          "$RUNNER_TEMP/gpu/bin/pip" install --quiet ".[torch,pytest]" "torch==$RELEASE.*"
      - run: make gpu PYTHON="$RUNNER_TEMP/gpu/bin/python"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: cuda
          path: errmatrix-out/gpu
