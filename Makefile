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
	$(BIN)/pytest -n $(WORKERS) --dist loadfile $(TESTS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	ci/stubs --check

bench: .venv/bench.stamp  ## lorelog beside its peers. It needs redis-server and PostgreSQL, and an idle machine
	$(BIN)/python tests/benchmarks/bench_targets.py --plot docs/performance.svg
	$(BIN)/python tests/benchmarks/bench_sessions.py
	$(BIN)/python tests/benchmarks/bench_growth.py
	$(BIN)/python tests/benchmarks/bench_adapters.py
	$(BIN)/python tests/benchmarks/bench_live.py
ifdef LORELOG_DATASETS
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/mem0
	$(BIN)/uv pip install --quiet --python .venv/mem0/bin/python mem0ai onnxruntime 'tokenizers<1' msgspec
	$(BIN)/python tests/benchmarks/bench_recall.py peer .venv/mem0/bin/python
	$(BIN)/python tests/benchmarks/bench_recall.py peer .venv/mem0/bin/python --cluster
endif

chaos: .venv/dev.stamp  ## Kill and pause every part of a cluster under load, and check the history
	$(BIN)/python tests/deploy/chaos.py

install: .venv/dev.stamp

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[$*]'
	@touch $@
