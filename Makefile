BIN := .venv/bin
# The tests start hundreds of Python processes, and each would compile the same files.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup setup-tests demo test pytest test-thorough test-container lint lock update-yt-dlp

setup:
	@scripts/setup.sh run

setup-tests:
	@scripts/setup.sh test

demo: setup
	$(BIN)/bazaarghost demo

update-yt-dlp:
	@scripts/setup.sh yt-dlp

lint: setup-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Linting uses one core, so the tests start beside it. Either one fails the whole.
test:
	@$(MAKE) --no-print-directory -j 2 lint pytest

pytest: setup-tests
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations 15

test-thorough: setup-tests
	$(BIN)/pytest -n 3 -m "thorough and not container" --durations 15

test-container: setup-tests
	scripts/test-container.sh

lock: setup
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		requirements/*.in -o requirements/lock.txt
