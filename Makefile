PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Half a minute quicker than pip's own step: it uses every core, and skips the libraries' tests.
BYTECODE := $(BIN)/python -m compileall -qq -j 0 -x /tests/ $(VENV)/lib netsim

.PHONY: demo test lint docs benchmark

demo: $(VENV)/.product
	$(BIN)/netsim run office --out results/demo --overwrite

test: lint
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadscope

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	$(BIN)/python -m analysis.scenario_reference

benchmark: $(VENV)/.benchmark
	$(BIN)/python -m analysis.benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	-$(BYTECODE)
	touch $@

$(VENV)/.dev $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	-$(BYTECODE)
	touch $@
