PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --no-compile --only-binary :all:
# Nothing is compiled on installing, so without bytecode each of the tests' processes would compile its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint bench docs lock

demo: .venv/.product
	$(BIN)/advisor demo

test:
	$(MAKE) --jobs lint pytest

pytest: .venv/.dev .venv-emulator/.installed
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.reports.schema | npm run --silent types
	npm run --silent lint

bench: .venv/.dev .venv-datahub/.installed
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.dev
	$(BIN)/python -m tests.refresh_docs

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --only-binary :all: \
		pyproject.toml --all-extras --group dev --output-file requirements/dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --only-binary :all: \
		pyproject.toml --group emulator --overrides requirements/emulator-overrides.txt \
		--output-file requirements/emulator.txt

.venv/.product: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --constraint requirements/dev.txt --editable .
	touch $@

.venv/.dev: .venv/.product
	$(BIN)/python $(INSTALL) --no-deps --requirement requirements/dev.txt
	touch $@

# Only to check the report's script.
node_modules/.package-lock.json: package-lock.json
	npm ci --silent

# The Snowflake emulator holds back sqlglot and the connector, so it has an environment of its own.
.venv-emulator/.installed: pyproject.toml requirements/emulator.txt
	$(PYTHON) -m venv .venv-emulator
	.venv-emulator/bin/python $(INSTALL) --no-deps --requirement requirements/emulator.txt --editable .
	touch $@

.venv-datahub/.installed:
	$(PYTHON) -m venv .venv-datahub
	.venv-datahub/bin/python $(INSTALL) 'acryl-datahub[sql-queries]==1.7.0.19' pyarrow
	touch $@
