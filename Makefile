PYTHON ?= python3
KAFKA_PORT ?= 9092
AIRFLOW_PORT ?= 8080
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
SPACY_MODEL ?= build/en_core_web_lg
BROKER := scripts/kafka/broker.sh
WITH_KAFKA := $(BROKER) with $(CURDIR)/build/kafka/bench 19092 19093

.PHONY: demo test lint bench bench-one-pass bench-gpu bench-sql bench-drift bench-backlog faults airflow kafka kafka-stop

demo: .venv/has-product
	@$(BIN)/firstlight demo

test: .venv/has-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# mypy finds a package by its folder's name, which a clone need not have.
lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typing && ln -sfn ../.. build/typing/firstlight
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		$(addprefix -p firstlight.,$(subst /__init__.py,,$(wildcard */__init__.py)))
	$(BIN)/lint-imports

bench: .venv/has-bench $(SPACY_MODEL)
	$(WITH_KAFKA) $(BIN)/python benchmarks/contests.py --spacy-model $(SPACY_MODEL) $(ARGS)

bench-backlog: .venv/has-bench
	$(WITH_KAFKA) $(BIN)/python benchmarks/backlog.py $(ARGS)

faults: .venv/has-tools
	FAULTS=200 $(BIN)/pytest -s tests/test_faults.py -k sigkill

bench-one-pass: .venv/has-bench
	$(BIN)/python benchmarks/one_pass.py $(ARGS)

bench-gpu: .venv/has-bench
	$(BIN)/python benchmarks/full_size.py $(ARGS)

bench-sql: .venv/has-bench
	$(BIN)/python benchmarks/cookbook.py $(ARGS)

bench-drift: .venv/has-bench
	$(BIN)/python benchmarks/drift_errors.py $(ARGS)

airflow: .venv/has-tools
	@PATH="$(CURDIR)/$(BIN):$$PATH" scripts/airflow.sh $(CURDIR)/build/airflow $(AIRFLOW_PORT)

kafka:
	@$(BROKER) start $(CURDIR)/build/kafka/broker $(KAFKA_PORT) $$(($(KAFKA_PORT) + 1))
	@echo "Kafka is up. 'make kafka-stop' stops it. To use it:"
	@echo "  export FIRSTLIGHT_KAFKA_SERVERS=127.0.0.1:$(KAFKA_PORT)"

kafka-stop:
	@$(BROKER) stop $(CURDIR)/build/kafka/broker

# The stock stack's name model is not a Python package that pip can find.
build/en_core_web_lg:
	@command -v micromamba > /dev/null || { echo "Install micromamba, or set SPACY_MODEL to \
	the folder of spaCy's en_core_web_lg." >&2; exit 1; }
	micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/build/spacy --channel conda-forge \
		python=3.11 spacy-model-en_core_web_lg
	ln -s "$$(dirname "$$(find $(CURDIR)/build/spacy -name config.cfg | grep en_core_web_lg)")" $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Firstlight into .venv. PyTorch is large, so a first time takes minutes."
	$(INSTALL) .
	@touch $@

.venv/has-tools: .venv/has-product
	$(INSTALL) '.[celery,dev,faces,gpu,voice]'
	@touch $@

.venv/has-bench: .venv/has-product
	$(INSTALL) '.[bench,dev,faces,gpu,voice]'
	@touch $@
