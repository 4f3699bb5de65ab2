PYTHON ?= python3
BIN := .venv/bin

.PHONY: run docs test test-lowest test-firefox test-jupyter bench explore

run: .venv/installed
	@$(BIN)/hoplens propagate --example six-nodes --rounds 4

explore: .venv/installed
	@$(BIN)/hoplens explore

docs: .venv/installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site

test: docs
	$(BIN)/python -m scripts.browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

# The tests on the lowest version that pyproject.toml declares of each dependency. CI does not run this.
test-lowest: .venv/installed-dev
	$(PYTHON) -m venv .venv-lowest
	$(BIN)/python -m scripts.lowest > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet -r .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet --no-deps -e .
	.venv-lowest/bin/pytest -q -n 2

# These two need Firefox and geckodriver on PATH (conda-forge has both), and JupyterLab. CI does not run them.
test-firefox: .venv/installed-dev
	$(BIN)/pip install --quiet selenium
	$(BIN)/pytest -q tests/elsewhere/firefox.py

test-jupyter: .venv/installed-dev
	$(BIN)/pip install --quiet jupyterlab
	$(BIN)/python -m scripts.browser
	$(BIN)/pytest -q tests/elsewhere/jupyter.py

# BENCH names some of the benchmarks, as in: make bench BENCH="one_round reading"
bench: .venv/installed-dev
	-$(BIN)/pip install --quiet --no-deps dgl==2.1.0
	$(BIN)/python -m benchmarks $(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e ".[dev]"
	@touch $@ .venv/installed
