# Needs only Python 3.11 or later, git and make. Each target installs what it needs into .venv.

BIN := .venv/bin
VENV := $(BIN)/python $(BIN)/pip
# Headwater is reinstalled when one of these changes. Even an editable install has its own copy of schema.sql.
INSTALLED_FROM := pyproject.toml constraints.txt schema.sql
CHECK_PYTHON_VERSION := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11 python3.15 python; do \
	$$name -c '$(CHECK_PYTHON_VERSION)' 2>/dev/null && echo $$name && break; done)
# The build hook would build the web app during the install, out of sight. `make web` builds it as a separate step.
PIP_INSTALL := HATCH_BUILD_NO_HOOKS=true $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
UV_INSTALL := HATCH_BUILD_NO_HOOKS=true $(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt
ALL_EXTRAS = $(shell $(BIN)/python -c \
	'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"], sep=",")')
WEB := $(BIN)/python scripts/web_app.py
CHROMIUM ?= chromium
# Tests start hundreds of processes, and without cached bytecode each would compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help run install web chromium bytecode test test-install e2e fuzz lint lint-python lint-web docs bench lock
# Two installs into one environment at once would corrupt it.
.NOTPARALLEL:

help:
	@echo 'make run    serve the demo; ARGS="--port 9000" passes flags on'
	@echo 'make web    build the web app, if web/ has changed'
	@echo 'make test   run the tests; ARGS="-k names" passes flags on'
	@echo 'make test-install  as root: install the last commit in nine ways, and open the demo in each'
	@echo 'make e2e    run real Airflow, dbt, SQLMesh and Dagster, which it installs, and then the long simulation'
	@echo 'make fuzz   fuzz each parser for a minute, then the API; ARGS="600 scripts api" chooses seconds and targets'
	@echo 'make lint   check style, types and the direction of imports'
	@echo 'make docs   generate the command and settings reference from the code'
	@echo 'make bench  measure ingestion and reads'
	@echo 'make lock   pin every dependency in constraints.txt; ARGS=--upgrade moves the pins forward'

run: web
	$(BIN)/headwater serve --demo $(ARGS)

install: .venv/.everything

web: .venv/.runtime
	@$(WEB) build

chromium:
	@scripts/install_chromium.sh

# Collects the tests once, which caches their bytecode and that of the libraries. Otherwise, in a new environment, every
# test process compiles them all at the same time.
bytecode: .venv/.everything
	$(BIN)/python -m pytest --collect-only > /dev/null

# The tests of one file run in one process, so their shared fixtures are set up once. Tests spend much of their time
# waiting, so three processes run at once.
test: .venv/.everything web $(CHROMIUM)
	$(WEB) test
	$(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-install: .venv/.everything web $(CHROMIUM)
	$(BIN)/python -m pytest tests/install -v -rP $(ARGS)

e2e: .venv/.everything web $(CHROMIUM)
	$(BIN)/python -m pytest -m slow
	$(BIN)/python -m pytest tests/e2e $(ARGS)
	$(BIN)/python -m tests.simulation

fuzz: .venv/.everything
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt atheris 'schemathesis>=4,<5'
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: lint-python lint-web

lint-python: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-web: .venv/.runtime
	$(WEB) lint typecheck

docs: .venv/.everything
	$(BIN)/python scripts/generate_reference.py

bench: .venv/.everything
	$(BIN)/python -m bench $(ARGS)

# constraints.txt covers every platform and every supported Python. uv's header and annotations are turned off, so that
# the file names no package index or local path.
lock: | $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python $(BIN)/python --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

$(VENV):
	@$(or $(PYTHON),false) -c '$(CHECK_PYTHON_VERSION)' || { \
		echo 'Headwater needs Python 3.11 or later. Install one, or name it: make run PYTHON=/path/to/python3' >&2; \
		exit 1; }
	$(PYTHON) scripts/create_venv.py .venv

.venv/.runtime: $(INSTALLED_FROM) | $(VENV)
	@echo 'Installing Headwater into .venv'
	$(PIP_INSTALL) -e .
	@touch $@

# uv takes a fifth of pip's time, but does not read pip's settings. pip takes over where only they lead to an index.
# Most modules of the vendors' libraries are never imported, so neither installer compiles them.
.venv/.everything: $(INSTALLED_FROM) | $(VENV)
	@echo 'Installing Headwater, its extras and its development tools into .venv'
	$(PIP_INSTALL) --no-compile uv
	$(UV_INSTALL) -e '.[$(ALL_EXTRAS)]' || $(PIP_INSTALL) --no-compile -e '.[$(ALL_EXTRAS)]'
	@touch $@ .venv/.runtime
