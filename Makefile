PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo model test speed

install: .venv/installed

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/python examples/demo.py

model: install
	$(BIN)/sclfish train examples/recipes/flagship.yaml --output_dir runs/flagship --resume_from_checkpoint true

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy hf_sclfish dataset_scripts examples benchmarks
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

speed: install
	$(BIN)/python -m benchmarks.training_speed
