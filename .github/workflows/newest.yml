# The newest releases on the index against the last published ones, with repros from a fresh seed.
name: Newest releases

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { library: torch, published: "2.16" }
          - { library: pillow, published: "13.0" }
    env:
      LIBRARY: ${{ matrix.library }}
      PUBLISHED: ${{ matrix.published }}
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - name: Add fresh repros to a copy of the corpus
        run: |
          cp -r cases/corpus fresh-corpus
          errmatrix generate "--$LIBRARY" "$PUBLISHED,latest" --seed "$GITHUB_RUN_NUMBER" --corpus fresh-corpus
      - run: errmatrix record "--$LIBRARY" "$PUBLISHED" --corpus fresh-corpus --name published
      - run: errmatrix check errmatrix-out/results/published.json "--$LIBRARY" latest --out errmatrix-out/newest
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: newest-${{ matrix.library }}
          path: |
            errmatrix-out
            fresh-corpus
