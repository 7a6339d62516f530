PYTHON ?= python3
BIN := .venv/bin
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command 'make requirements' pyproject.toml

.PHONY: dev test test-slow chaos bench lint docs requirements

# exec leaves no shell between make and the fleet, so a SIGTERM to make reaches it.
dev: .venv/.with-local
	@exec $(BIN)/threadfleet dev

test: lint
	$(BIN)/python -m tests.toolchain.prerequisites
	$(BIN)/pytest --numprocesses 2

# Every real agent on both backends, and the deployment: honcho, TLS, Valkey, wheel and promtool.
SLOW ?= tests
test-slow: .venv/.with-dev
	$(BIN)/python -m tests.toolchain.prerequisites
	$(BIN)/pytest --numprocesses 2 -m slow $(SLOW)

BENCHMARKS ?= queue_core scaling sessions streaming growth workspace snapshots soak
bench: .venv/.with-dev
	$(BIN)/python -m tests.toolchain.prerequisites
	set -e; for each in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$each; done

chaos: .venv/.with-dev
	$(BIN)/python -m tests.toolchain.prerequisites
	$(BIN)/python -m tests.chaos

lint: .venv/.with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.with-local
	$(BIN)/python -m threadfleet_core.settings.reference docs/settings.md

# Run after changing the dependencies in pyproject.toml. Needs uv.
requirements:
	$(PIN) --output-file requirements.txt
	$(PIN) --output-file requirements-dev.txt --extra dev --constraints requirements.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("Threadfleet needs Python 3.11 or newer. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

# Each of these marks one of pyproject.toml's extras as installed, at the pinned versions.
.venv/.with-local .venv/.with-dev: .venv/.with-%: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install --constraint requirements-dev.txt --editable '.[$*]'
	@touch $@
