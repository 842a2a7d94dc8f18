PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: evaluate test compile lint docs

evaluate: .venv/.base
	$(BIN)/python evaluate.py

test: compile
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# Once, so that the test workers do not each compile the solver.
compile: .venv/.dev
	$(BIN)/python -c "import solvers; solvers.solve_batch([])"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The site mirrors the repository, so that each link works in both.
MANUAL := README.md CHANGELOG.md LICENSE docs/*.md docs/images examples/*.py \
	agents/networks/shipped/*/README.md solvers/threats/*_rules.py

docs: .venv/.dev
	rm -rf build/manual && mkdir -p build/manual
	tar cf - $(MANUAL) | tar xf - -C build/manual
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@
