# Needs Linux, Python 3.11 or newer, make and git. Everything else is fetched into .venv and
# ~/.cache/hubslice, without root.

PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv pip install --quiet
# Puts conda-forge's Node and npm on PATH, fetching them with the cluster's programs if need be.
WITH_NODE := programs="$$(PYTHONPATH=cli $(BIN)/python -m hubslice_cli.local.programs)" && \
	export PATH="$$programs:$$PATH" &&
# Tests and benchmarks start hundreds of Pythons, each of which would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE
# More processes than two cores, since the slow tests spend much of their time waiting.
PARALLEL ?= --numprocesses 3 --dist loadgroup --no-loadscope-reorder
# What depends on the version of JupyterHub, and the part of that which touches it most.
HUB_TESTS := tests/*/spawner tests/cluster/faults tests/unit/cli/planning/test_from_values.py
CORE_HUB_TESTS := tests/unit/spawner/kinds tests/cluster/spawner/kinds \
	tests/cluster/spawner/admission tests/cluster/spawner/upgrades \
	tests/browser/spawner/web/test_picker.py
# Puts this checkout's code into the environment that is being made.
LINK_CHECKOUT = printf '$(CURDIR)/%s\n' cli hub_config server_ext spawner \
	> "$$(echo $(@D)/lib/*/site-packages)/hubslice.pth"
VIEWS := $(shell find labextension -name node_modules -prune -o -name dist -prune -o -type f -print)

.PHONY: demo test test-unit soak lint bench wheel screenshots browser

demo: .venv/.installed
	@exec $(BIN)/hubslice demo $(ARGS)

test: .venv/.dev .venv-chart/.installed .venv-oldest/.installed browser
	$(WITH_NODE) $(BIN)/pytest $(PARALLEL) -m "not long"
	.venv-chart/bin/pytest $(PARALLEL) $(HUB_TESTS) -m "not (any_hub or long)"
	.venv-oldest/bin/pytest $(PARALLEL) $(CORE_HUB_TESTS) -m "not (any_hub or long)"

test-unit: .venv/.dev
	$(BIN)/pytest $(PARALLEL) tests/unit -m "not cluster"

soak: .venv/.dev browser
	$(WITH_NODE) $(BIN)/pytest -m long
	$(BIN)/python -m tests.support.faults.soak $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(WITH_NODE) npm --prefix labextension run check

bench: .venv/.dev browser
	$(UV) --python $(BIN)/python --group bench
	$(BIN)/python -m benchmarks $(ARGS)

wheel: .venv/.tools
	$(WITH_NODE) $(BIN)/uv build --wheel

screenshots: .venv/.dev browser
	$(WITH_NODE) $(BIN)/pytest -m "browser and cluster"
	for image in docs/images/*; do cp "test-results/$${image##*/}" "$$image" || exit; done

browser: .venv/.dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
	if [ "$$(id -u)" = 0 ] && grep -qx ID=debian /etc/os-release; \
	then apt-get update -qq && apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi

.venv/.tools:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv py-rattler
	touch $@

.venv/.installed: .venv/.tools pyproject.toml $(VIEWS)
	$(WITH_NODE) $(UV) --python $(BIN)/python --reinstall-package hubslice --editable '.[demo]'
	touch $@

.venv/.dev: .venv/.installed
	$(UV) --python $(BIN)/python --group dev
	touch $@

# The hub that the Zero to JupyterHub chart ships, on this checkout's code.
# Installing into .venv builds the editor's bundle, which this hub serves too.
.venv-chart/.installed: .venv/.tools pyproject.toml | .venv/.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-chart
	$(UV) --python .venv-chart/bin/python --requirements pyproject.toml --extra demo --group dev \
		'jupyterhub==5.5.*' 'jupyterhub-kubespawner==7.0.*'
	$(LINK_CHECKOUT)
	touch $@

# The oldest release of each of the hub's dependencies that pyproject.toml allows.
.venv-oldest/.installed: .venv/.tools pyproject.toml
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip compile --quiet --python .venv-oldest/bin/python pyproject.toml --extra hub \
		--resolution lowest-direct --only-binary :all: --output-file .venv-oldest/oldest.txt
	$(UV) --python .venv-oldest/bin/python --requirements pyproject.toml --extra demo --group dev \
		--constraints .venv-oldest/oldest.txt
	$(LINK_CHECKOUT)
	touch $@
