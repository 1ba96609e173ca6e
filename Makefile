BIN := .venv/bin

.PHONY: setup demo test test-thorough test-container lint lock

setup:
	@scripts/setup.sh run

demo: setup
	$(BIN)/bazaarghost demo

lint:
	@scripts/setup.sh test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations 15

test-thorough: lint
	$(BIN)/pytest -n 3 -m thorough

test-container: setup
	scripts/test-container.sh

lock: setup
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		requirements/*.in -o requirements/lock.txt
