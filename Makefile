PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The tests start hundreds of processes, which should not each compile what they import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup lint test demo starter metadrive ackermann jazzy

setup: $(READY)

# l2r's own pins are too old to install, and its maps need none of them.
$(READY): requirements.txt setup.py
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps l2r==0.0.2
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# It needs Python 3.11 and a display; docs/outside.md has the system's packages.
metadrive: setup
	$(BIN)/pip install --quiet -r requirements-metadrive.txt
	$(BIN)/pip install --quiet --no-deps metadrive-simulator==0.3.0.1

# There is no wheel of ackermann_msgs. Making one needs gcc and g++.
ackermann: setup
	$(BIN)/python tools/ackermann.py

# A car's install, for the tests: Jazzy's wheels, NumPy 1.26 and no torch.
jazzy: .venv-jazzy/.ready

.venv-jazzy/.ready: requirements-car.txt requirements-jazzy.txt setup.py
	$(PYTHON) -m venv .venv-jazzy
	.venv-jazzy/bin/pip install --quiet --no-compile -r requirements-jazzy.txt
	.venv-jazzy/bin/pip install --quiet --no-deps --editable .
	.venv-jazzy/bin/python tools/ackermann.py
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Four processes keep two cores busy, as many tests wait for real time.
test: ackermann jazzy lint
	$(BIN)/pytest --numprocesses 4 --dist loadfile

demo: setup
	$(BIN)/l2r-planner drive starter --track anglesey --episodes 2 --laps 2 \
		--video runs/demo.mp4 --report runs/demo.html

# Commit the result only when the starter must change: each version stays in the history.
starter: setup
	$(BIN)/l2r-planner train --out runs/starter
	$(BIN)/python -m l2r_planner.store.starter runs/starter
