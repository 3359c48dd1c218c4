PYTHON ?= python3
BIN := .venv/bin
SETUP := .venv/installed

.PHONY: help setup demo test lint hosts golden docs bench fuzz lock
.DEFAULT_GOAL := help

-include images.mk lab.mk

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 14

setup: $(SETUP) ## Install krmfn and its development tools into .venv

$(SETUP): pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes -r requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

SHOP := examples/blueprint/shop
demo: SHELL := bash
demo: $(SETUP) ## Run the five main functions on the example App, and show the result
	set -o pipefail; export PATH=$(BIN):$$PATH; \
	app-to-helmrelease apps=remove --given $(SHOP)/cluster.yaml < $(SHOP)/app.yaml \
	  | inject-catalog-config --given $(SHOP)/cluster.yaml --config $(SHOP)/site.yaml \
	  | cat - <(echo ---) $(SHOP)/needs.yaml \
	  | resolve-bindings --given $(SHOP)/cluster.yaml --given examples/blueprint/sites/east-database.yaml \
	  | set-image name=registry.example.com/shop/web newTag=v1.5 \
	  | validate-app --given $(SHOP)/cluster.yaml

test: lint hosts ## Run the linters and every test
	$(BIN)/python -m compileall -q lib/krmfn functions
	$(BIN)/pytest -n auto --dist loadgroup $(PYTEST_ARGS)

lint: $(SETUP) ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

hosts: $(SETUP) ## Install kpt, kustomize, Helm and the servers that tests use into .tools
	sh scripts/install-hosts.sh

golden: $(SETUP) ## Rewrite the golden files; read the diff before you commit it
	KRMFN_UPDATE_GOLDEN=1 $(BIN)/pytest -q lib/tests/test_golden.py

docs: $(SETUP) ## Rewrite the option tables and the index of result codes
	KRMFN_UPDATE_GOLDEN=1 $(BIN)/pytest -q lib/tests/test_reference_pages.py

bench: $(SETUP) hosts ## Measure speed and memory
	$(BIN)/python benchmarks/functions.py
	$(BIN)/python benchmarks/fleet.py
	$(BIN)/python benchmarks/check.py
	$(BIN)/python benchmarks/discovery.py
	$(BIN)/python benchmarks/refusals.py

SECONDS ?= 300
fuzz: $(SETUP) ## Fuzz the YAML engine against a whole parse
	$(BIN)/pip install --quiet atheris
	PYTHONPATH=lib/tests $(BIN)/python lib/tests/fuzz/fuzz_yaml.py -max_len=40 -max_total_time=$(SECONDS)

LOCK := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11
lock: $(SETUP) ## Pin the dependencies again
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) pyproject.toml --group dev -c requirements/runtime.txt -o requirements/dev.txt
	echo hatchling | $(LOCK) - -c requirements/dev.txt -o requirements/build.txt
