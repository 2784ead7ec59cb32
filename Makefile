# Needs only Python and make. uv goes into .tools if it is not on the PATH.
PYTHON ?= python3
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)
RUN := $(UV) run --locked

.PHONY: install demo test lint docs benchmarks

install: | $(UV)
	$(UV) sync --locked

demo: | $(UV)
	$(RUN) simdeck run nes_demo run.episodes=3 run.policy=scripted run.videos=1
	$(RUN) simdeck run md_tactical run.episodes=2 run.policy=scripted run.videos=1
	$(RUN) simdeck run carla_demo run.episodes=1 run.policy=scripted run.videos=1
	$(RUN) simdeck run sc2_demo run.episodes=4 run.policy=scripted run.videos=1

test: | $(UV)
	$(RUN) pytest -n auto --maxprocesses 4 -m "not slow"

lint: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

docs: | $(UV)
	$(RUN) python docs/generate.py
	$(RUN) --group docs mkdocs build --quiet --strict

benchmarks: | $(UV)
	.ci/environment train
	.ci/environment pysc2
	.venvs/train/bin/python -m benchmarks

.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv
