PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
RUNTIME_STAMP := .venv/runtime-installed
KERNEL_STAMP := .venv/kernels-compiled
DEV_STAMP := .venv/dev-installed

SHARE := $(or $(XDG_DATA_HOME),$(HOME)/.local/share)

.PHONY: run desktop test lint bench screenshots

run: $(KERNEL_STAMP)
	@sh scripts/system-packages.sh window
	$(BIN)/bnstudio $(if $(FILE),"$(FILE)")

# Puts bnstudio in a Linux desktop's list of applications.
desktop: $(KERNEL_STAMP)
	install -D -m 644 resources/icons/bnstudio.svg "$(SHARE)/icons/hicolor/scalable/apps/bnstudio.svg"
	mkdir -p "$(SHARE)/applications"
	sed 's|^Exec=bnstudio|Exec="$(CURDIR)/$(BIN)/bnstudio"|' resources/bnstudio.desktop > "$(SHARE)/applications/bnstudio.desktop"

test: $(DEV_STAMP) $(KERNEL_STAMP)
	@sh scripts/system-packages.sh drawing
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(DEV_STAMP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs BNSTUDIO_CORPUS, a C++ compiler and a display. See docs/benchmarks.md.
# Three of the peers have no wheel for Python 3.15, so this target alone builds from source.
bench: $(DEV_STAMP)
	$(BIN)/python -m pip install --quiet --group bench
	for name in startup exact sampling learning modelling tagging series formats analysis ratings window editing features; do $(BIN)/python -m benchmarks.$$name || exit 1; done

screenshots: $(DEV_STAMP)
	@sh scripts/system-packages.sh drawing
	$(BIN)/python scripts/screenshots.py

# Importing bnstudio exits with a one-line message if $(PYTHON) is too old. An existing .venv of
# an older Python fails the same import, and is replaced.
$(RUNTIME_STAMP): pyproject.toml constraints.txt
	@$(PYTHON) -B -c 'import bnstudio'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh scripts/system-packages.sh venv
	@$(BIN)/python -B -c 'import bnstudio, pip' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	@echo "Installing bnstudio and its Python packages into .venv"
	$(PIP_INSTALL) --editable .
	@$(BIN)/python -m compileall -q bnstudio
	@touch $@

$(KERNEL_STAMP): $(RUNTIME_STAMP) $(shell grep -rl --include='*.py' utils.jit bnstudio/core)
	$(BIN)/bnstudio compile
	@touch $@

$(DEV_STAMP): $(RUNTIME_STAMP)
	$(PIP_INSTALL) --group dev
	$(PIP_INSTALL) --group interop --ignore-requires-python
	@touch $@
