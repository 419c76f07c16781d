#!/usr/bin/env bash
# Installs the project in a new environment, and runs what it ships from outside the checkout.
#
#   scripts/check_install.sh PYTHON quick    a wheel of the working tree, with the dependencies that PYTHON has
#   scripts/check_install.sh PYTHON wheel    that wheel with dependencies of its own, and the demo too
#   scripts/check_install.sh PYTHON git      the same, from the git URL of the last commit
set -euo pipefail
python=$1 way=$2 root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m venv "$work/env"
install=("$work/env/bin/pip" install --quiet --constraint "$root/constraints.txt")
[ "$way" = git ] || "$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" "$root"
case $way in
  git) "${install[@]}" "git+file://$root" ;;
  wheel) "${install[@]}" "$work"/*.whl ;;
  quick)
    "${install[@]}" --no-deps "$work"/*.whl
    # A plain path does not run the lender's own .pth files, so its editable install stays out of sight.
    "$python" -c "import site; print(site.getsitepackages()[0])" >"$(echo "$work"/env/lib/python*/site-packages)/lent.pth"
    ;;
  *) echo "Give quick, wheel or git." >&2 && exit 2 ;;
esac

cd "$work"
unset PYTHONPATH
env/bin/python - <<'PYTHON'
import sys

import numpy as np

import mobile_vla
from mobile_vla.loading import SHIPPED

assert mobile_vla.__file__.startswith(sys.prefix), mobile_vla.__file__
names = sorted(folder.name for folder in SHIPPED.iterdir())
assert names == ["default", "follow", "navigator", "open-vocab", "routes", "smolvlm"], names
context = mobile_vla.Context(camera=mobile_vla.Camera(fov_deg=80, height_m=0.4))
for name in names:
    session = mobile_vla.load_policy(name).start("go to the red box")
    print(name, session.step(np.zeros((48, 64, 3), np.uint8), context).twist)
PYTHON
env/bin/mobile-vla eval default --suite objects --robot go2 --episodes 1 --report report.html
env/bin/mobile-vla gait eval seeing --terrain steps --runs 1
[ "$way" = quick ] || env/bin/mobile-vla demo
