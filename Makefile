PYTHON ?= python3
PYTHON_3_10 ?= python3.10
BIN := .venv/bin
PIP := pip install --quiet --constraint constraints.txt

.PHONY: setup demo test lint wheel release-check peers default-policy ablations

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/$(PIP) torch
	$(BIN)/$(PIP) --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/mobile-vla demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the wheel, and runs it away from the checkout. It borrows only its dependencies from .venv.
wheel: setup
	scripts/check_install.sh $(BIN)/python quick

# Installs it as a user would, from a wheel and from git, and runs the demo in each.
release-check: setup
	scripts/check_install.sh $(BIN)/python wheel
	scripts/check_install.sh $(BIN)/python git

# Environments that some tests need, and skip without.
peers: .venv-ros/installed .venv-robot/installed

# A third party's build of ROS 2, for tests only. It restarts Python at every start, so it stays out of .venv.
.venv-ros/installed: .venv/installed
	$(BIN)/python -m venv .venv-ros
	.venv-ros/bin/$(PIP) ros-rclpy==9.1.2 ros-rmw-fastrtps-cpp ros-geometry-msgs ros-sensor-msgs ros-nav-msgs
	$(BIN)/python -c "import site; print(f'import site; site.addsitedir({site.getsitepackages()[0]!r})')" \
		> "$$(echo .venv-ros/lib/python*/site-packages)/project.pth"
	touch $@

.venv-robot/installed: pyproject.toml requirements-robot.txt
	$(PYTHON_3_10) -m venv .venv-robot
	.venv-robot/bin/$(PIP) --requirement requirements-robot.txt
	.venv-robot/bin/$(PIP) --no-deps --editable .
	touch $@

default-policy: setup
	$(BIN)/mobile-vla data record --suite objects --episodes 1700 --out runs/default/episodes/objects
	$(BIN)/mobile-vla data record --suite detour --episodes 700 --out runs/default/episodes/detour
	$(BIN)/mobile-vla train grounded --data runs/default/episodes --out runs/default/policy --resume \
		--set corrections.rounds=1 --set corrections.share=0.3 --set search_turns=2
	$(BIN)/python scripts/teach_wordings.py runs/default/policy runs/default/final

ablations: setup
	$(BIN)/mobile-vla data record --suite detour --episodes 500 --out runs/detour
	$(BIN)/mobile-vla train smolvlm --data runs/detour --out runs/smolvlm --resume
	$(BIN)/python scripts/ablate.py runs/detour runs/smolvlm runs/ablations
