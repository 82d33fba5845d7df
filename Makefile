PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/.installed
	$(BIN)/python examples/wine.py build/wine.csv
	$(BIN)/induce fit build/wine.csv --target cultivar --learner c45 --save build/wine.induce

# The second run interprets the kernels, which check no bounds when compiled.
test: .venv/.test
	$(BIN)/pytest -q -n auto
	NUMBA_DISABLE_JIT=1 INDUCE_EXAMPLES=15 $(BIN)/pytest -q -n auto tests/*/test_twin.py

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/.peers
	$(BIN)/python -m benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: .venv/.installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
