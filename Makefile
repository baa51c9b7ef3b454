# Needs Python 3.11 or later, and make. Everything else goes into .venv and errmatrix's own cache.

PYTHON ?= python3
BIN := .venv/bin
GPU_OUT ?= errmatrix-out/gpu

.PHONY: matrix test lint corpus publish benchmark gpu

matrix: .venv/installed
	@$(BIN)/errmatrix run --torch 2.0,2.16 --pillow 9.5,13.0

test: .venv/installed-dev
	$(BIN)/pytest $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# After changing a case: make corpus K=part-of-its-id
corpus: .venv/installed
	$(BIN)/errmatrix generate --torch 1.4,2.0,2.9,2.16 --pillow 7.2,9.5,13.0 --corpus cases/corpus --prune $(if $(K),-k $(K))

publish: .venv/installed
	$(BIN)/python tools/publish.py

benchmark: .venv/installed
	$(BIN)/python benchmarks/recording.py
	$(BIN)/python benchmarks/generation.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/stability.py

# Measures the torch of $(PYTHON). If that interpreter has errmatrix's dependencies, nothing is installed.
DEPENDENCIES := filelock, hypothesis, jinja2, msgspec, packaging, platformdirs, pytest, rich, typer
gpu: CONTROLLER = $(shell $(PYTHON) -c "import tomllib, $(DEPENDENCIES)" 2>/dev/null && echo $(PYTHON) || echo $(BIN)/python)
gpu:
	@test "$(CONTROLLER)" = "$(PYTHON)" || $(MAKE) .venv/installed-dev
	PYTHONPATH=harness$${PYTHONPATH:+:$$PYTHONPATH} $(CONTROLLER) -m errmatrix record --python $(PYTHON) --device cuda --resume --out $(GPU_OUT)
	PYTHONPATH=harness$${PYTHONPATH:+:$$PYTHONPATH} $(CONTROLLER) -m errmatrix record --python $(PYTHON) --device cpu --resume --out $(GPU_OUT)
	PYTHONPATH=harness$${PYTHONPATH:+:$$PYTHONPATH} $(CONTROLLER) -m errmatrix report $(GPU_OUT)/results --out $(GPU_OUT)
	ERRMATRIX_GPU_PYTHON=$(PYTHON) $(CONTROLLER) -m pytest tests/test_on_gpu.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@
