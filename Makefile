PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-long lint setup benchmark benchmark-setup

demo: $(VENV)/.local
	$(BIN)/microtopics demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder -m "not long"

test-long: $(VENV)/.dev
	$(BIN)/pytest -m long

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/.dev

benchmark: benchmark-setup
	$(if $(DATA),,$(error Name the folder of the data sets: make benchmark DATA=FOLDER))
	$(BIN)/python tests/benchmarks/whole_run.py $(DATA)
	$(BIN)/python tests/benchmarks/engines.py $(DATA)/labelled/crisis26.parquet:26 $(DATA)/labelled/stories137.parquet:137 $(DATA)/congress:100
	$(BIN)/python tests/benchmarks/training.py $(DATA)/congress
	$(BIN)/python tests/benchmarks/features.py $(DATA)
	$(BIN)/python tests/benchmarks/asking.py $(DATA)
	$(BIN)/python tests/benchmarks/formats.py $(DATA)
	$(BIN)/python tests/benchmarks/scale.py $(DATA)/congress
	$(BIN)/python tests/benchmarks/refresh_cost.py $(DATA)/congress
	$(BIN)/python tests/benchmarks/minibatches.py $(DATA)/congress
	$(BIN)/python tests/benchmarks/cluster.py $(DATA)/labelled/crisis26.parquet

# Without its PyTorch: the benchmark hands BERTopic the embeddings.
benchmark-setup: $(VENV)/.benchmark
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps bertopic==0.17.4

EXTRAS_local := local
EXTRAS_dev := local,dev
EXTRAS_benchmark := local,dev,benchmark

$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt -e ".[$(EXTRAS_$*)]"
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
