# Each target sets itself up in .venv. It needs only Python 3.11 or later and a C++17 compiler.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
NATIVE := CMakeLists.txt $(shell find csrc -type f)
BUILD_NEEDS := import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])
# Build tools stay in the environment, so that a rebuild compiles only what changed.
INSTALL := PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pip install -q --no-build-isolation -Cbuild-dir=build/editable -e

.PHONY: demo test lint bench reference clean

demo: $(VENV)/built
	$(BIN)/dtcore demo

test: $(VENV)/dev
	$(BIN)/pytest -n auto

lint: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --cache-dir=/dev/null
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(shell find csrc bench/cpp -name '*.[ch]pp')

bench: $(VENV)/bench
	$(BIN)/python -m bench $(if $(DATA),--data $(DATA))

reference: $(VENV)/built
	$(BIN)/python docs/reference.py

clean:
	rm -rf $(VENV) build

$(VENV)/tools: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --upgrade pip cmake ninja $$($(BIN)/python -c '$(BUILD_NEEDS)')
	@touch $@

$(VENV)/built: $(VENV)/tools $(NATIVE)
	@echo "Compiling the C++ core. The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

$(VENV)/dev $(VENV)/bench: $(VENV)/built
	$(INSTALL) ".[$(@F)]"
	@touch $@
