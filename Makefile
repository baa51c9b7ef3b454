# Needs Python 3.11 or later, and make. Everything else goes into .venv and errmatrix's own cache.

PYTHON ?= python3
BIN := .venv/bin
NODE_PYTHON ?= 3.12
CORPUS_ENVS ?= --torch 1.4,2.0,2.9,2.16 --pillow 7.2,9.5,13.0
WEED_RELEASES ?= 1.4,1.13,2.0,2.16
RELEASED ?= bd15a8d
ENVS ?= --torch 1.4,2.0,2.9,2.16
GPU_OUT ?= errmatrix-out/gpu

.PHONY: matrix quick test lint corpus case report publish reports benchmark bundle gpu

matrix: .venv/installed
	@$(BIN)/errmatrix run --torch 2.0,2.16 --pillow 9.5,13.0

# The linter, and the tests of our own logic.
quick: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -q --numprocesses auto --dist loadfile -m "not (torch or pillow or browser or slow)"

# The tests start hundreds of workers, and PYTHONDONTWRITEBYTECODE would have each start compile its code.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q harness
	$(BIN)/pytest --numprocesses auto --dist loadfile $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After adding a case: make case K=part-of-its-id. One environment, and the tests that a new case can fail.
case: .venv/installed-dev
	@test -n "$(K)" || { echo "error: name the case, as in make case K=roll/bad-dim" >&2; exit 2; }
	$(BIN)/errmatrix generate --torch 2.16 --corpus cases/corpus -k $(K)
	$(BIN)/pytest -q tests/catalogue/test_builtin_cases.py tests/derivation/test_bundled.py tests/report/test_published.py

# After adding a public report: make report K='pytorch#99595' ENVS='--torch 2.0,2.16'
report: .venv/installed
	@test -n "$(K)" || { echo "error: name the report, as in make report K='pytorch#99595'" >&2; exit 2; }
	$(BIN)/errmatrix generate $(ENVS) --tier written --corpus cases/corpus -k '$(K)'
	$(BIN)/errmatrix record $(ENVS) --out errmatrix-out/report -k '$(K)'
	$(BIN)/errmatrix show '$(K)' --results errmatrix-out/report

# The same against releases far apart, which finds the inputs on which they disagree. It needs valgrind.
corpus: .venv/installed
	$(BIN)/errmatrix generate $(CORPUS_ENVS) --tier all --corpus cases/corpus --prune $(if $(K),-k $(K))
	$(BIN)/python tools/weed.py $(WEED_RELEASES) $(K)
	$(BIN)/python tools/controls.py 2.16 $(K)
	$(BIN)/python tools/retire.py $(RELEASED)

publish: .venv/installed
	$(BIN)/python tools/publish.py

reports: .venv/installed
	$(BIN)/python tools/publish.py --reports-only

benchmark: .venv/installed
	$(BIN)/python benchmarks/recording.py
	$(BIN)/python benchmarks/generation.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/stability.py
	$(BIN)/python benchmarks/deriving.py
	$(BIN)/python benchmarks/shrinking.py
	$(BIN)/python benchmarks/searching.py speed
	$(BIN)/python benchmarks/searching.py odd
	$(BIN)/python benchmarks/reach.py
	$(BIN)/python benchmarks/gate.py
	$(BIN)/python benchmarks/history.py
	$(BIN)/python benchmarks/grading.py
	$(BIN)/python benchmarks/modes.py
	$(BIN)/python benchmarks/diagnosing.py

# One file for a GPU node with no network: make bundle NODE_PYTHON=3.12
bundle: .venv/installed
	$(BIN)/errmatrix bundle --python-version $(NODE_PYTHON)

# Measures the torch of $(PYTHON), and installs nothing there.
NEEDED := charset_normalizer filelock hypothesis jinja2 msgspec packaging platformdirs pytest rich tomlkit tomllib typer
gpu: MISSING = $(shell $(PYTHON) -c "import importlib.util as u; print(*(m for m in '$(NEEDED)'.split() if not u.find_spec(m)))")
gpu:
	@test -z "$(MISSING)" || $(MAKE) .venv/installed-dev || { \
	  echo "error: $(PYTHON) lacks $(MISSING), and .venv could not be made. Run 'make bundle' on a connected machine." >&2; exit 3; }
	$(if $(MISSING),$(BIN)/python,PYTHONPATH=harness$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON)) -m errmatrix gpu --python $(PYTHON) --out $(GPU_OUT)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@
