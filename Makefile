PYTHON ?= python3
BIN := .venv/bin
LABEL_STUDIO_ENV ?= build/label-studio
SPARK ?= 4.0.0
ON_SPARK ?= jvm or cluster
PYTEST := -m pytest -n 2 --dist loadgroup
# The tests fill both cores, so a library's own threads would only spin.
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test test-spark test-spark-version test-install test-judge test-large test-s3 test-label-studio test-webkit lint format setup java

demo: setup
	$(BIN)/kgeval demo

# With no Java in reach, a test that would start Spark fails.
test: setup
	JAVA_HOME=/none $(BIN)/python $(PYTEST) -m "not (jvm or cluster or install or large or s3 or judge or label_studio or webkit)"

test-spark: java setup
	$(BIN)/python $(PYTEST) -m "$(ON_SPARK)"

test-spark-version: java
	$(PYTHON) -m venv build/spark-$(SPARK)
	build/spark-$(SPARK)/bin/pip install --quiet --disable-pip-version-check -e ".[dev]" "pyspark==$(SPARK)"
	build/spark-$(SPARK)/bin/python $(PYTEST) tests/runtime/test_one_result.py tests/runtime/test_real_spark.py tests/building/test_build.py

test-install: setup
	$(BIN)/pytest -m install

test-judge: setup
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e ".[dev,judge,judge-test]"
	$(BIN)/pytest -m judge

test-large: setup
	$(BIN)/pytest -m large

test-s3: java setup
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[dev,s3-test]"
	$(BIN)/pytest -m s3

test-webkit: setup
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[dev,webkit-test]"
	xvfb-run --auto-servernum $(BIN)/pytest -m webkit

test-label-studio: setup $(LABEL_STUDIO_ENV)/installed
	KGEVAL_LABEL_STUDIO=$(abspath $(LABEL_STUDIO_ENV))/bin/label-studio $(BIN)/pytest -m label_studio

# It pins many packages, so it has its own environment.
$(LABEL_STUDIO_ENV)/installed:
	$(PYTHON) -m venv $(LABEL_STUDIO_ENV)
	$(LABEL_STUDIO_ENV)/bin/pip install --quiet --disable-pip-version-check "label-studio>=1.23,<1.24"
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e ".[dev]"
	touch $@

java:
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 || { \
		echo "Java was not found. Spark needs Java 17 or 21: install one (for example" \
		"'apt install openjdk-17-jre-headless' or 'brew install openjdk@17'), or set JAVA_HOME." >&2; exit 2; }
