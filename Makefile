# Every target sets up .venv by itself, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
# DAKIT_BUILD=none leaves the C++ to the `kernels` target, which rebuilds only what has changed.
INSTALL_DAKIT := DAKIT_BUILD=none $(INSTALL) --no-build-isolation --editable
# Two workers with a thread each; tests of threading set their own count.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --quiet --numprocesses 2 --dist worksteal

.PHONY: demo test test-all lint docs kernels

demo: kernels
	$(BIN)/dakit demo

test: .venv/has-dev kernels
	$(PYTEST)

test-all: .venv/has-dev kernels
	$(PYTEST) -m ""

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/mkdocs build --quiet --strict

kernels: .venv/has-dakit
	$(BIN)/python setup.py --quiet build_ext --inplace

.venv/has-dakit: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) setuptools pybind11 ninja
	$(INSTALL_DAKIT) .
	touch $@

.venv/has-dev: .venv/has-dakit
	$(INSTALL_DAKIT) ".[dev]"
	touch $@
