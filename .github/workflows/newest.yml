# Fresh repros, written and derived, in the newest releases and any nightly build, against the last published release.
name: Newest releases

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
    inputs:
      nightly-torch:
        description: What `pip install --pre` takes to get a nightly torch and torchvision. Default is the variable NIGHTLY_TORCH.
      nightly-pillow:
        description: The same for Pillow. Default is the variable NIGHTLY_PILLOW.
      only:
        description: Only the cases with this in their id.

permissions:
  contents: read

jobs:
  newest:
    name: ${{ matrix.library }}, ${{ matrix.build }}
    runs-on: ubuntu-24.04
    timeout-minutes: 140
    strategy:
      fail-fast: false
      matrix:
        library: [torch, pillow]
        build: [latest, nightly]
        exclude:
          - library: torch
            build: ${{ (inputs.nightly-torch || vars.NIGHTLY_TORCH) && 'none' || 'nightly' }}
          - library: pillow
            build: ${{ (inputs.nightly-pillow || vars.NIGHTLY_PILLOW) && 'none' || 'nightly' }}
        include:
          - { library: torch, published: "2.16" }
          - { library: pillow, published: "13.0" }
    env:
      OLD: --${{ matrix.library }}=${{ matrix.published }}
      NEW: ${{ matrix.build == 'nightly' && '--python=nightly/bin/python' || format('--{0}=latest', matrix.library) }}
      ONLY: ${{ inputs.only }}
      UV_TORCH_BACKEND: cpu
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Editable, so that the seeds which the harvest adds to the checkout are the ones that are read.
      - run: pip install --editable .
      - name: Install the nightly build
        if: matrix.build == 'nightly'
        env:
          NIGHTLY: ${{ matrix.library == 'torch' && (inputs.nightly-torch || vars.NIGHTLY_TORCH) || inputs.nightly-pillow || vars.NIGHTLY_PILLOW }}
        run: |
          read -ra arguments <<< "$NIGHTLY"
          python -m venv nightly
          nightly/bin/python -m pip install numpy
          nightly/bin/python -m pip install --pre "${arguments[@]}"
      - name: Harvest seeds for the operations that are new
        if: matrix.library == 'torch'
        run: python tools/harvest.py "$NEW" | tee new-operations.txt
      - id: generate
        name: Generate and derive into a copy of the corpus
        run: |
          cp -r cases/corpus fresh-corpus
          errmatrix generate "$OLD" "$NEW" --tier written,derived --seed "$GITHUB_RUN_NUMBER" --corpus fresh-corpus \
            ${ONLY:+-k "$ONLY"}
      - id: record
        name: Record the published release
        run: errmatrix record "$OLD" --corpus fresh-corpus --name published ${ONLY:+-k "$ONLY"}
      - id: check
        name: Check the new build against it
        run: errmatrix check errmatrix-out/results/published.json "$NEW" --out errmatrix-out/newest
      - id: report
        name: Write the matrix and the findings
        if: ${{ !cancelled() && steps.check.outcome != 'skipped' }}
        run: errmatrix report errmatrix-out/results errmatrix-out/newest --findings --causes reports/causes.toml
      - name: Search the new build, with a fresh seed
        if: ${{ !cancelled() && steps.check.outcome != 'skipped' }}
        run: |
          errmatrix probe --builtin "$NEW" --search 900 --seed "$GITHUB_RUN_NUMBER" --out searched-corpus \
            ${ONLY:+-k "$ONLY"} | tee search.txt
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: newest-${{ matrix.library }}-${{ matrix.build }}
          path: |
            errmatrix-out
            fresh-corpus
            searched-corpus
            search.txt
            new-operations.txt
            cases/seeds/harvested.toml
