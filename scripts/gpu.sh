#!/usr/bin/env bash
# For a GPU machine that has only PyTorch, with the kit that ./run gpu-kit made elsewhere.
#   gpu.sh check FOLDER               GPU against CPU and the time of both, for both presets
#   gpu.sh train FOLDER [OPTION...]   trains weights, by default on renders; goes on if cut
# Results go to FOLDER. KIT, WORK and DEVICE change where the kit is, is unpacked and runs.
set -euo pipefail
[[ $# -ge 2 && $1 =~ ^(check|train)$ ]] || { sed -n '2,5s/^# //p' "$0" >&2; exit 2; }
command=$1 results=$2
shift 2
kit=${KIT:-$(dirname "$0")/../out/gpu-kit.tar.xz}
work=${WORK:-${TMPDIR:-/tmp}/prap_gaze_gpu}
device=${DEVICE:-cuda}
mkdir -p "$work" "$results"
python3 -m tarfile --filter data --extract "$kit" "$work"
torch=$(python3 -c 'import importlib.util as i; print(i.find_spec("torch").submodule_search_locations[0])')
export LD_LIBRARY_PATH=$torch/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

net() {
  "$work/prap-gaze-net" "$@" --device "$device" 2>&1 | tee -a "$results/$command.log"
}

if [[ $command == check ]]; then
  status=0
  net check "$work/compact.safetensors" --material "$work/material" || status=1
  # There are no weights of the paper's size, so a short run makes some, in mixed precision.
  (($#)) || set -- --renders 4000 --steps 500 --batch 32
  net train "$work/material" --output "$work/paper" --preset paper --method paper "$@"
  net check "$work/paper/weights.safetensors" --material "$work/material" --faces 16 || status=1
  exit $status
fi
(($#)) || set -- --renders 400000 --steps 38000 --batch 192 --learning-rate 0.005
net train "$work/material" --output "$work/compact" "$@"
cp "$work/compact/curve.csv" "$work/compact/weights.safetensors" "$results"
