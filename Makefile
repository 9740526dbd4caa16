PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
XLA_VENV := .venv-xla

.PHONY: run replicas test test-xla lint

run: $(VENV)/.app
	$(BIN)/python cli.py

# For a year group: see docs/deployment.md.
replicas: $(VENV)/.app
	$(BIN)/python -m deploy.replicas $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 --dist loadfile

# torch_xla needs an older torch than the other tests, so it has an environment of its own.
# The tests load it in a dozen processes, and uv compiles no bytecode, so Python must keep its own.
test-xla: $(XLA_VENV)/.ready
	PYTHONDONTWRITEBYTECODE= $(XLA_VENV)/bin/python -m pytest tests/xla tests/numerics/reading/test_tensor_files.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.app: requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.app
	$(BIN)/python -m pip install -r requirements-dev.txt
	touch $@

# uv, because it unpacks torch 2.9's 7 GB of libraries in parallel.
$(XLA_VENV)/.ready: requirements-xla.txt requirements.txt
	$(PYTHON) -m venv $(XLA_VENV)
	$(XLA_VENV)/bin/python -m pip install uv
	$(XLA_VENV)/bin/uv pip install --no-cache --python $(XLA_VENV) -r requirements-xla.txt
	touch $@
