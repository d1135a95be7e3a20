PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-oldest test-gpu lint docs bench

demo: .venv/.installed
	$(BIN)/python examples/find_islands.py

test: lint
	$(BIN)/python -m pytest --ignore tests/gpu --numprocesses auto --maxprocesses 8 --dist loadfile

# The same tests, with each direct dependency at the oldest version that pyproject.toml allows.
test-oldest: .venv/.installed
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/oldest
	$(BIN)/uv pip install --quiet --python build/oldest --resolution lowest-direct --editable '.[dask,graphviz,hmmlearn]'
	$(BIN)/uv pip install --quiet --python build/oldest --constraint constraints.txt pytest pytest-xdist
	build/oldest/bin/python -m pytest --ignore tests/gpu --numprocesses auto --maxprocesses 8 --dist loadfile

# On a GPU if there is one, and otherwise in Triton's interpreter.
test-gpu: .venv/.installed-gpu
	$(BIN)/python -m pytest tests/gpu

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed
	$(BIN)/mkdocs build --strict --quiet

bench: .venv/.installed-dynamax
	$(BIN)/python benchmarks/core_algorithms.py

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]'
	touch $@

# Extras that are too large to install for everyone.
.venv/.installed-%: .venv/.installed
	$(INSTALL) '.[$*]'
	touch $@
