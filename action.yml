name: errmatrix
description: Record what torch or Pillow says about misuse, and fail if an error got worse than in a baseline.

inputs:
  torch:
    description: torch releases to build and record, such as "2.16".
  pillow:
    description: Pillow releases to build and record, such as "13.0".
  python:
    description: An existing interpreter to record. With no torch, pillow or python, the `python` on PATH is recorded.
  name:
    description: A fixed name for the one environment, so that it pairs with its baseline across versions.
  device:
    description: cpu, cuda or cuda:N.
    default: cpu
  torch-backend:
    description: A build from PyTorch's own index; "cpu" is the small one.
  corpus:
    description: A corpus in place of the bundled one.
  out:
    description: The folder to write to.
    default: errmatrix-out
  baseline:
    description: A results file or folder to check against. Without one, the action only records.
  known:
    description: The known-changes file.
  fail-on:
    description: The kinds of change that fail.

outputs:
  results:
    description: The folder of results files.
    value: ${{ inputs.out }}/results

runs:
  using: composite
  steps:
    - id: controller
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install errmatrix
      shell: bash
      env:
        CONTROLLER: ${{ steps.controller.outputs.python-path }}
      run: |
        "$CONTROLLER" -m venv "$RUNNER_TEMP/errmatrix"
        "$RUNNER_TEMP/errmatrix/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Record
      shell: bash
      env:
        IN_TORCH: ${{ inputs.torch }}
        IN_PILLOW: ${{ inputs.pillow }}
        IN_PYTHON: ${{ inputs.python }}
        IN_NAME: ${{ inputs.name }}
        IN_DEVICE: ${{ inputs.device }}
        IN_TORCH_BACKEND: ${{ inputs.torch-backend }}
        IN_CORPUS: ${{ inputs.corpus }}
        IN_OUT: ${{ inputs.out }}
      run: |
        [ -n "$IN_TORCH$IN_PILLOW$IN_PYTHON" ] || IN_PYTHON=python
        "$RUNNER_TEMP/errmatrix/bin/errmatrix" record --discard --device "$IN_DEVICE" --out "$IN_OUT" \
          ${IN_TORCH:+--torch "$IN_TORCH"} ${IN_PILLOW:+--pillow "$IN_PILLOW"} ${IN_PYTHON:+--python "$IN_PYTHON"} \
          ${IN_NAME:+--name "$IN_NAME"} ${IN_TORCH_BACKEND:+--torch-backend "$IN_TORCH_BACKEND"} ${IN_CORPUS:+--corpus "$IN_CORPUS"}
    - name: Check
      if: inputs.baseline != ''
      shell: bash
      env:
        IN_BASELINE: ${{ inputs.baseline }}
        IN_KNOWN: ${{ inputs.known }}
        IN_FAIL_ON: ${{ inputs.fail-on }}
        IN_OUT: ${{ inputs.out }}
      run: |
        "$RUNNER_TEMP/errmatrix/bin/errmatrix" check "$IN_BASELINE" "$IN_OUT/results" --junit "$IN_OUT/junit.xml" \
          ${IN_KNOWN:+--known "$IN_KNOWN"} ${IN_FAIL_ON:+--fail-on="$IN_FAIL_ON"}
