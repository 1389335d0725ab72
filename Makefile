# make demo [PLATE=photo.jpg]   make test   make test-all   make lint   make extension [PLATFORM=all]

# Blender's Python module exists for these two versions only.
PYTHON ?= $(shell for name in python3 python3.11 python3.13 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 13)])' \
	2>/dev/null && echo $$name && break; done)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed
PLATE ?= demo/plate.png
PLATFORM ?= this
export PLATE
# One test process to a core, each on one thread. A file's tests share a process, and so fixtures.
JOBS ?= 2
PYTEST := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile

.PHONY: demo test test-all lint extension bench pictures install

demo: $(INSTALLED)
	@test "$$PLATE" != demo/plate.png || $(BIN)/python scripts/demo_plate.py "$$PLATE"
	$(BIN)/pano-extrapolate composite "$$PLATE" -o demo

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(PYTEST)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/check_imports.py
	$(BIN)/python scripts/typecheck.py

extension: $(INSTALLED)
	$(BIN)/python scripts/build_extension.py $(PLATFORM)

bench: $(INSTALLED)
	$(BIN)/python scripts/benchmark.py

pictures: $(INSTALLED)
	$(BIN)/python scripts/draw_pictures.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo "Python 3.11 or 3.13 is needed: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python scripts/check_install.py
	@touch $@
