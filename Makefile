PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
# Two workers on two cores, so threads that spin while idle would only hold each other up.
PYTEST := OMP_WAIT_POLICY=PASSIVE KMP_BLOCKTIME=0 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

.PHONY: demo test lint format docs sweep models fuzz operators matrix architectures test-gpu bench clean

demo: $(READY)
	$(BIN)/python examples/demo.py

test: $(READY)
	$(PYTEST) --quick-xla -m "not optimized_xla"
	$(PYTEST) -m optimized_xla

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: $(READY)
	for tool in tools/*.py; do $(BIN)/python $$tool || exit 1; done

# Everything in `test`, every sample in every dtype on the backends that compile, and the long random tests.
sweep: $(READY)
	$(PYTEST) --sweep

# Five pretrained models against PyTorch on every backend. Each has a process of its own, to bound memory.
models: $(READY)
	status=0; for model in distilgpt2 t5-small dinov2-small whisper-tiny SmolLM2; do \
		$(BIN)/pytest -q -s --quick-xla --models tests/models/test_tasks.py -k $$model || status=1; \
	done; exit $$status

# Seeded random programs against plain NumPy and PyTorch, and spoiled files against the reader.
fuzz: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.fuzz programs 10000
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.fuzz files 100000

# PyTorch's own operator samples on every backend. ARGS="--on numpy --dtype int64" chooses others; see --help.
operators: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.operators $(ARGS)

# Every op's samples on old and new versions of each framework. ROWS="numpy-old jax-old" runs only those.
matrix: $(READY)
	$(BIN)/python -m tests.matrix $(ROWS)

# Small transformers models of many kinds on every backend. ONLY="bert t5" runs only those.
architectures: $(READY)
	$(BIN)/python -m tests.architectures $(ONLY)

test-gpu: $(READY)
	$(BIN)/pytest -q --gpu -m gpu

# ARGS="--programs FOLDER" keeps the models' exports, which take minutes, for the next run.
bench: $(READY)
	$(BIN)/pip install --quiet --requirement requirements-bench.txt
	$(BIN)/python benchmarks/models.py --plot docs/performance.svg $(ARGS)
	$(BIN)/python benchmarks/models.py --others --rounds 5 $(ARGS)
	$(BIN)/python benchmarks/calls.py
	$(BIN)/python benchmarks/large_arrays.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/export.py
	$(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/inference_memory.py $(ARGS)
	$(BIN)/python benchmarks/training.py

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@
