# Every target sets up .venv first. `make PYTHON=python3.13 test` chooses the interpreter.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: sweep test test-slow test-browser test-services check wheel notebooks paper published bench pins

sweep: .venv/.core
	$(BIN)/momab sweep sweeps/quickstart.yaml

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: .venv/.dev
	$(BIN)/pytest -m slow --numprocesses 2

# Drives the report in Chromium. Playwright's own browsers are not needed.
test-browser: .venv/.dev
	@command -v chromium > /dev/null || { echo "These tests need chromium on the PATH. On Debian: apt-get install chromium"; exit 1; }
	$(BIN)/pytest -m slow tests/report

# Starts a real Slurm and a real S3 server for the tests that need them. The script says what to install.
test-services: .venv/.dev
	tests/services/run $(BIN)/pytest -m slow --numprocesses 2 --dist loadfile tests/services

check: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(MAKE) test

# Builds the wheel, installs it into a clean environment elsewhere, and uses it from an empty folder.
wheel:
	PYTHON=$(PYTHON) bash .ci/wheel

notebooks: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

paper: .venv/.core
	$(BIN)/python -m paper

published: .venv/.core
	$(BIN)/python -m paper.published $(COVBOOST)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(PARTS)

# Pins the newest versions that pyproject.toml allows.
pins:
	scratch=$$(mktemp -d) && $(PYTHON) -m venv $$scratch && $$scratch/bin/pip install --quiet --editable '.[dev]' \
	&& $$scratch/bin/pip freeze --exclude-editable > constraints.txt; rm -rf $$scratch

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not ((3, 11) <= sys.version_info < (3, 15)) and "momab-dist needs Python 3.11 to 3.14: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ .venv/.core
