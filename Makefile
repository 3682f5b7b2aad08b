PYTHON ?= python3
BIN := .venv/bin
# What to ask pip for. Without a GPU, a CPU build saves gigabytes: see docs/install.md.
TORCH ?= torch==2.13.0

.PHONY: help demo test lint benchmarks paper checkpoints release

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

demo: .venv/package  ## Train on a simulated sheet, predict new runs, and suggest a sol-gel step
	$(BIN)/recipenet train examples/simulated-runs.csv --outcome yield --group lot --output-dir runs/demo --overwrite
	$(BIN)/recipenet predict runs/demo examples/simulated-new-runs.csv
	$(BIN)/recipenet next solgel "Mixing -> Drying: temperature=120 °C"

test: .venv/installed  ## Run the tests
	$(BIN)/pytest --numprocesses auto --dist loadfile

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
	$(BIN)/python -m benchmarks.techniques
	$(BIN)/python -m benchmarks.assistant --model solgel
	$(BIN)/python -m benchmarks.interfaces
	$(BIN)/python -m benchmarks.scale

paper: .venv/installed  ## Rebuild docs/paper.md, running whatever is missing (needs RECIPENET_DATA)
	$(BIN)/python -m benchmarks.paper

SHIPPED_FILES := README.md config.json model.safetensors recipe_vocabulary.json tokenizer_config.json
define ship  # name, data set, members (as many as fit in 5 MB)
	$(BIN)/recipenet train --dataset $(2) --config num_members=$(3) --output-dir runs/recipenet-$(1) --overwrite
	mkdir -p model_cards/recipenet-$(1)
	cp $(addprefix runs/recipenet-$(1)/,$(SHIPPED_FILES)) model_cards/recipenet-$(1)/
endef

checkpoints: .venv/installed  ## Train the shipped models again (needs RECIPENET_DATA)
	$(call ship,solgel,solgel,3)
	$(call ship,solid-state,solid-state-2019,4)

release: .venv/installed  ## Publish the shipped models and a Space with your token (FLAGS=--public or --dry-run)
	$(BIN)/recipenet publish solgel $(FLAGS)
	$(BIN)/recipenet publish solid-state $(FLAGS)
	$(BIN)/recipenet publish solgel --space $(FLAGS)

.venv/package: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed: .venv/package
	$(BIN)/pip install --quiet --editable '.[app,dev,benchmarks]'
	touch $@
