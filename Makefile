# make demo [PLATE=photo.jpg]   make test   make test-all   make test-engine   make lint
# make extension [PLATFORM=all]   make bench [ROWS="f12 calibrate"]   make pictures

PYTHON ?= $(shell sh scripts/find_python.sh)
# For `test-engine`: a Python that is too new for Blender's module.
ENGINE_PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
ENGINE := build/engine
INSTALLED := .venv/installed
PLATE ?= demo/plate.png
PLATFORM ?= this
export PLATE
# One test process to a core, each on one thread. A file's tests share a process, and so fixtures.
JOBS ?= 2
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := -m pytest --numprocesses $(JOBS) --dist loadfile

.PHONY: demo test test-all test-engine lint extension bench pictures install

demo: $(INSTALLED)
	@test "$$PLATE" != demo/plate.png || $(BIN)/python scripts/demo_plate.py "$$PLATE"
	PANO_EXTRAPOLATE_TORCH=1 $(BIN)/pano-extrapolate composite "$$PLATE" -o demo

test: $(INSTALLED)
	$(ONE_THREAD) $(BIN)/python $(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(ONE_THREAD) $(BIN)/python $(PYTEST)

# With each library's latest release. The tests' plates are cut from the HDRIs in bpy's wheel.
test-engine:
	$(ENGINE_PYTHON) -m venv $(ENGINE)
	$(ENGINE)/$(SCRIPTS)/python -m pip install --quiet --upgrade --editable '.[test]'
	test -d build/bpy || $(ENGINE)/$(SCRIPTS)/python -m pip install --quiet --no-deps \
		--only-binary :all: --python-version 3.13 --target build/bpy bpy
	BLENDER_SYSTEM_DATAFILES="$$(echo "$$PWD"/build/bpy/bpy/*/datafiles)" \
		$(ONE_THREAD) $(ENGINE)/$(SCRIPTS)/python $(PYTEST)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/check_imports.py
	$(BIN)/python scripts/typecheck.py

extension: $(INSTALLED)
	$(BIN)/python scripts/build_extension.py $(PLATFORM)

bench: $(INSTALLED)
	$(BIN)/python scripts/benchmark.py $(ROWS)

pictures: $(INSTALLED)
	$(BIN)/python scripts/draw_pictures.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	python="$(PYTHON)" && test -n "$$python" && "$$python" -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python scripts/check_install.py
	@touch $@
