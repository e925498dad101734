# Every target sets up .venv by itself, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
# DAKIT_BUILD=none leaves the C++ to the `kernels` target, which rebuilds only what has changed.
INSTALL_DAKIT := DAKIT_BUILD=none $(INSTALL) --no-build-isolation --editable
# Two workers with a thread each; tests of threading set their own count.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --quiet --numprocesses 2 --dist worksteal

# The GPU targets use your own Python, offline, if its torch sees a GPU. Otherwise they set up .venv too.
ifneq ($(filter test-gpu bench,$(MAKECMDGOALS)),)
OWN_GPU := $(shell $(PYTHON) -c "import torch; torch.cuda.is_available() and print('yes')" 2>/dev/null)
endif
GPU_SETUP := $(if $(OWN_GPU),own-python,.venv/has-dev kernels)
GPU_PYTHON := $(if $(OWN_GPU),PYTHONPATH="$(CURDIR):$(CURDIR)/plugins" $(PYTHON),$(BIN)/python)

.PHONY: demo test test-all test-gpu bench lint docs kernels own-python

demo: kernels
	$(BIN)/dakit demo

test: .venv/has-dev kernels
	$(PYTEST)

test-all: .venv/has-dev kernels
	$(PYTEST) -m ""

test-gpu: $(GPU_SETUP)
	$(GPU_PYTHON) -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no GPU')"
	$(GPU_PYTHON) -m pytest --quiet -rs -m gpu tests/ops/cuda tests/gpu

# For example: make bench OPS="--shape mmd:500,300,128 --threads 1"
bench: $(GPU_SETUP)
	$(GPU_PYTHON) -m pytest benchmarks/ops --quiet --benchmark-quiet --seconds 0.15 $(OPS)
	$(if $(OPS),,$(GPU_PYTHON) -m pytest benchmarks/training --quiet -rs --benchmark-quiet)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-dev
	$(BIN)/mkdocs build --quiet --strict

kernels: .venv/has-dakit
	$(BIN)/python setup.py --quiet build_ext --inplace

# egg_info writes the plugins' entry points into the checkout, and installs nothing.
own-python:
	$(PYTHON) setup.py --quiet egg_info build_ext --inplace

.venv/has-dakit: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade setuptools pybind11 ninja
	$(INSTALL_DAKIT) .
	touch $@

.venv/has-dev: .venv/has-dakit
	$(INSTALL_DAKIT) ".[dev]"
	touch $@
