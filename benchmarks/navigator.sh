#!/usr/bin/env bash
# The navigator's closed-loop figures, each in a JSON file. Run it again to go on after an interruption.
#
#   benchmarks/navigator.sh SCENES OUT [EPISODES] [RUN...]    SCENES holds the five scene folders
#
# A change of camera gets half of EPISODES, and a control a fifth. Name some RUNs to share the work between processes.
set -euo pipefail
out=$2 episodes=${3:-100} scenes=()
for folder in "$1"/*/; do scenes+=(--scene "$folder"); done
shift $(($# < 3 ? $# : 3))
wanted=" $* "
mkdir -p "$out"

run() {
  local file=$out/$1.json
  [[ -s $file || ($wanted != "  " && $wanted != *" $1 "*) ]] && return
  mobile-vla eval navigator "${@:2}" --json >"$file.partial"
  mv "$file.partial" "$file"
}

for sensors in rgb scan depth; do
  run "homes-$sensors" --suite homes --sensors $sensors --episodes "$episodes"
  run "scenes-$sensors" "${scenes[@]}" --sensors $sensors --episodes "$episodes"
done
run absent --suite homes --absent --episodes "$episodes"
run novel --suite novel --episodes "$episodes" --rival open-vocab
run controls --suite homes --episodes $((episodes / 5)) --controls
for change in camera-height=0.15 camera-height=1.2 camera-fov=60 camera-fov=110 tilt-error=3; do
  run "$change" --suite homes --episodes $((episodes / 2)) "--$change"
done
