PYTHON ?= python3
BIN := .venv/bin
# What to ask pip for. Without a GPU, a CPU build saves gigabytes: see docs/install.md.
TORCH ?= torch==2.13.0

.PHONY: help demo test lint benchmarks paper

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

demo: .venv/installed  ## Train on a simulated sheet, then predict new runs with error bars
	$(BIN)/recipenet train examples/simulated-runs.csv --outcome yield --group lot --output-dir runs/demo --overwrite
	$(BIN)/recipenet predict runs/demo examples/simulated-new-runs.csv

test: .venv/installed  ## Run the tests
	$(BIN)/pytest

lint: .venv/installed  ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed  ## Measure against the peers (needs RECIPENET_DATA)
	$(BIN)/python -m benchmarks.throughput
	$(BIN)/python -m benchmarks.steps
	$(BIN)/python -m benchmarks.pretraining
	$(BIN)/python -m benchmarks.outcomes
	$(BIN)/python -m benchmarks.time_to_loss

paper: .venv/installed  ## Rebuild docs/paper.md, running whatever is missing (needs RECIPENET_DATA)
	$(BIN)/python -m benchmarks.paper

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[app,dev,benchmarks]'
	touch $@
