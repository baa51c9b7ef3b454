name: errmatrix
description: Replay a baseline's scripts in a build, and fail if an error got worse. With no baseline, only record.

inputs:
  baseline:
    description: A results file, a folder of them, or published:torch-2.9.
  torch:
    description: torch releases to build, such as "2.16".
  pillow:
    description: Pillow releases to build, such as "13.0".
  python:
    description: An existing interpreter. With no torch, pillow or python, the `python` on PATH is measured.
  package:
    description: A package to lay over the environment, as NAME==VERSION or the path of a project or a wheel.
  name:
    description: A fixed name for the one environment, so that it pairs with its file in a folder of baselines.
  device:
    description: cpu, cuda or cuda:N. By default a single baseline's device, and otherwise cpu.
  mode:
    description: eager, compile, meta or memcheck; several as "eager,meta". By default the baseline's, and otherwise eager.
  tier:
    description: written, derived or private; several, or "all". By default the baseline's, and otherwise "written,derived".
  torch-backend:
    description: A build from PyTorch's own index; "cpu" is the small one.
  corpus:
    description: A corpus in place of the bundled one.
  harvest:
    description: A program whose calls of `library` are probed first, such as "-m pytest tests". It runs in `python`.
  library:
    description: Only the cases of these libraries, such as "pillow". With harvest, the modules whose calls to take.
  out:
    description: The folder to write to.
    default: errmatrix-out
  known:
    description: The known-changes file.
  fail-on:
    description: The kinds of change that fail.
  without:
    description: Packages of the baseline whose repros are skipped.
  shard:
    description: The part of the baseline to check, such as "2/4". A last job gives the results of all as `recorded`.
  recorded:
    description: Results to hold to the baseline, in place of a build, such as the folder with every shard's file.
  allow-write:
    description: Folders that scripts may write to beside their scratch folder, one on a line.
  allow-network:
    description: With "true", scripts may use the network.
  pass-env:
    description: More environment variables for scripts, such as "MYLIB_HOME,XLA_*".

outputs:
  results:
    description: The folder of results files.
    value: ${{ inputs.out }}/results

runs:
  using: composite
  steps:
    # uv's Pythons need no library path, so they start in containers and on self-hosted runners too.
    - uses: astral-sh/setup-uv@v7
      with:
        enable-cache: false
        ignore-empty-workdir: true
    - id: install
      name: Install errmatrix
      shell: bash
      run: |
        cd "$RUNNER_TEMP"
        unset UV_PYTHON UV_SYSTEM_PYTHON
        venv=$(mktemp -d errmatrix-XXXXXX)
        uv venv --quiet --no-project --python ">=3.11" "$venv"
        uv pip install --quiet --python "./$venv" "$GITHUB_ACTION_PATH"
        echo "python=$(uv python find --no-project "./$venv")" >> "$GITHUB_OUTPUT"
    - name: Harvest and probe
      shell: bash
      env:
        CONTROLLER: ${{ steps.install.outputs.python }}
        IN_HARVEST: ${{ inputs.harvest }}
        IN_LIBRARY: ${{ inputs.library }}
        IN_PYTHON: ${{ inputs.python }}
        IN_OUT: ${{ inputs.out }}
        IN_ALLOW_WRITE: ${{ inputs.allow-write }}
        IN_ALLOW_NETWORK: ${{ inputs.allow-network }}
        IN_PASS_ENV: ${{ inputs.pass-env }}
      run: |
        [ -n "$IN_HARVEST" ] || exit 0
        allowed=(${IN_PASS_ENV:+--pass-env "$IN_PASS_ENV"})
        [ "$IN_ALLOW_NETWORK" != true ] || allowed+=(--allow-network)
        while read -r folder; do [ -z "$folder" ] || allowed+=(--allow-write "$folder"); done <<< "$IN_ALLOW_WRITE"
        options=(--python "${IN_PYTHON:-python}" "${allowed[@]}")
        xargs "$CONTROLLER" -I -m errmatrix harvest "${options[@]}" --library "$IN_LIBRARY" --out "$IN_OUT/seeds" <<< "$IN_HARVEST"
        "$CONTROLLER" -I -m errmatrix probe "$IN_OUT/seeds" "${options[@]}" --out "$IN_OUT/corpus" | tee "$IN_OUT/probe.txt"
    - name: Check, or record
      shell: bash
      env:
        CONTROLLER: ${{ steps.install.outputs.python }}
        IN_BASELINE: ${{ inputs.baseline }}
        IN_TORCH: ${{ inputs.torch }}
        IN_PILLOW: ${{ inputs.pillow }}
        IN_PYTHON: ${{ inputs.python }}
        IN_PACKAGE: ${{ inputs.package }}
        IN_NAME: ${{ inputs.name }}
        IN_DEVICE: ${{ inputs.device }}
        IN_MODE: ${{ inputs.mode }}
        IN_TIER: ${{ inputs.tier }}
        IN_TORCH_BACKEND: ${{ inputs.torch-backend }}
        IN_CORPUS: ${{ inputs.corpus }}
        IN_HARVEST: ${{ inputs.harvest }}
        IN_LIBRARY: ${{ inputs.library }}
        IN_OUT: ${{ inputs.out }}
        IN_KNOWN: ${{ inputs.known }}
        IN_FAIL_ON: ${{ inputs.fail-on }}
        IN_WITHOUT: ${{ inputs.without }}
        IN_SHARD: ${{ inputs.shard }}
        IN_RECORDED: ${{ inputs.recorded }}
        IN_ALLOW_WRITE: ${{ inputs.allow-write }}
        IN_ALLOW_NETWORK: ${{ inputs.allow-network }}
        IN_PASS_ENV: ${{ inputs.pass-env }}
      run: |
        allowed=(${IN_PASS_ENV:+--pass-env "$IN_PASS_ENV"})
        [ "$IN_ALLOW_NETWORK" != true ] || allowed+=(--allow-network)
        while read -r folder; do [ -z "$folder" ] || allowed+=(--allow-write "$folder"); done <<< "$IN_ALLOW_WRITE"
        [ -n "$IN_TORCH$IN_PILLOW$IN_PYTHON" ] || IN_PYTHON=python
        [ -z "$IN_HARVEST" ] || IN_CORPUS=$IN_OUT/corpus IN_LIBRARY=
        if [ -n "$IN_BASELINE" ]; then
          command=(check "$IN_BASELINE" --junit "$IN_OUT/junit.xml" ${IN_KNOWN:+--known "$IN_KNOWN"}
            ${IN_FAIL_ON:+--fail-on="$IN_FAIL_ON"} ${IN_WITHOUT:+--without "$IN_WITHOUT"} ${IN_SHARD:+--shard "$IN_SHARD"})
          [ -z "$IN_RECORDED" ] || exec "$CONTROLLER" -I -m errmatrix "${command[@]}" ${IN_TIER:+--tier "$IN_TIER"} \
            ${IN_LIBRARY:+--library "$IN_LIBRARY"} "$IN_RECORDED"
        else
          [ -z "$IN_SHARD$IN_RECORDED" ] || { echo "error: shard and recorded need a baseline." >&2; exit 2; }
          command=(record)
        fi
        "$CONTROLLER" -I -m errmatrix "${command[@]}" --discard --out "$IN_OUT" "${allowed[@]}" \
          ${IN_TORCH:+--torch "$IN_TORCH"} ${IN_PILLOW:+--pillow "$IN_PILLOW"} ${IN_PYTHON:+--python "$IN_PYTHON"} \
          ${IN_PACKAGE:+--package "$IN_PACKAGE"} ${IN_NAME:+--name "$IN_NAME"} ${IN_DEVICE:+--device "$IN_DEVICE"} \
          ${IN_MODE:+--mode "$IN_MODE"} ${IN_TIER:+--tier "$IN_TIER"} ${IN_LIBRARY:+--library "$IN_LIBRARY"} \
          ${IN_TORCH_BACKEND:+--torch-backend "$IN_TORCH_BACKEND"} ${IN_CORPUS:+--corpus "$IN_CORPUS"}
