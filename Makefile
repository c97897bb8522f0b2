# Each target does its own set-up, in .venv. PYTHON must be 3.14 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
FAULTS ?= 100
BROKERS ?= 3
READINGS ?= 100000000

.PHONY: demo install compile test lint broker soak fuzz bench

demo: $(READY)
	$(BIN)/streamdetect demo

install: $(READY)

# Once, or else every process of the tests would do it.
compile: $(READY)
	$(BIN)/python -m compileall -q streamdetect
	$(BIN)/python -c 'from streamdetect.kafka.worker import compile_all; compile_all()'

# Kafka's tests mostly wait, so four processes suit two cores. OpenBLAS's threads would only spin, at each start.
test: compile
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

broker: $(READY)
	$(BIN)/python -m tests.kafka.broker

soak: $(READY)
	$(BIN)/python -m tests.kafka.soak --faults $(FAULTS) --brokers $(BROKERS)

fuzz: $(READY)
	$(BIN)/python -m tests.detector.checked fuzz --readings $(READINGS)

bench: $(READY)
	$(BIN)/python -m benchmarks

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
