PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 2

.PHONY: run run-cluster test lint bench chaos install

run: .venv/server.stamp  ## Set up, and run the demo
	$(BIN)/lorelog demo

run-cluster: .venv/dev.stamp  ## The demo through separate processes on Kafka, Neo4j and Weaviate
	ci/cluster-demo

test: .venv/dev.stamp  ## Set up, and run the tests. They start their own servers
	-ci/stack install
	$(BIN)/pytest -n $(WORKERS) $(TESTS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	ci/stubs --check

install: .venv/dev.stamp

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[$*]'
	@touch $@

chaos: .venv/dev.stamp
	$(BIN)/python tests/deploy/chaos.py
