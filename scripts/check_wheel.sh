#!/usr/bin/env bash
# Builds the wheel, installs it in a new environment, and runs what it ships from outside the checkout.
# PYTHON lends its installed dependencies. SOURCE may be a git URL, in place of this checkout.
#
#   scripts/check_wheel.sh PYTHON [SOURCE]
set -euo pipefail
python=$1 source=${2:-$(realpath "$(dirname "$0")/..")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" "$source"
"$python" -m venv "$work/env"
"$work/env/bin/pip" install --quiet --no-deps "$work"/*.whl
# A plain path does not run the lender's own .pth files, so its editable install stays out of sight.
"$python" -c "import site; print(site.getsitepackages()[0])" >"$(echo "$work"/env/lib/python*/site-packages)/lent.pth"

cd "$work"
unset PYTHONPATH
env/bin/python - <<'PYTHON'
import sys

import numpy as np

import mobile_vla
from mobile_vla.loading import SHIPPED

assert mobile_vla.__file__.startswith(sys.prefix), mobile_vla.__file__
names = sorted(folder.name for folder in SHIPPED.iterdir())
assert names == ["default", "follow", "open-vocab", "routes", "smolvlm"], names
for name in names:
    print(name, mobile_vla.load_policy(name).start("go to the red box").step(np.zeros((48, 64, 3), np.uint8)).twist)
PYTHON
env/bin/mobile-vla eval default --suite objects --robot go2 --episodes 1 --report report.html
env/bin/mobile-vla gait eval seeing --terrain steps --runs 1
