PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/.demo
	$(BIN)/pytest examples/denoiser -q
	@printf '\nThe same denoiser with planted bugs. These three tests fail on purpose:\n\n'
	$(BIN)/pytest examples/denoiser/planted_bugs.py -q --tb=short -rN --kudio-report=kudio-report; test $$? -eq 1

# One worker runs on each core, so threads inside a worker would only compete.
# Many tests start a new Python, which would compile the package each time where it may not write bytecode.
test: $(VENV)/.dev .recordings
	$(BIN)/python -m compileall -q pytest_kudio tests/support
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile -q -rfE

# Without apt or a network the tests still run, and their last line says what was skipped.
.recordings:
	-.ci/recordings $@

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[report]'
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
