#!/usr/bin/env bash
# Makes out/gpu-kit.tar.xz for scripts/gpu.sh. Called as ./run gpu-kit TORCH MATERIAL, where TORCH
# is the folder torch/ of the GPU machine's PyTorch version. It needs no GPU.
set -euo pipefail
[[ $# == 2 ]] || { echo "usage: ./run gpu-kit TORCH MATERIAL" >&2; exit 2; }
root=$(dirname "$(readlink -f "$0")")/..
torch=$(readlink -f "$1")
kit=$(mktemp -d)
trap 'rm -r "$kit"' EXIT

"$PRAP_GAZE_PREFIX/lib/prap_gaze/prap-gaze" pack "$2" --output "$kit/material"
# CUDA's libraries need to be on the GPU machine only.
LIBTORCH=$torch LIBTORCH_BYPASS_VERSION_CHECK=1 \
  RUSTFLAGS="-C strip=symbols -C link-arg=-Wl,--allow-shlib-undefined" \
  cargo build --manifest-path "$root/Cargo.toml" --target-dir "$root/build/gpu-kit" \
  --release --locked --no-default-features --features train --bin prap-gaze-net
cp "$root/build/gpu-kit/release/prap-gaze-net" "$root/weights/compact.safetensors" "$kit"
mkdir -p "$root/out"
tar -C "$kit" -cJf "$root/out/gpu-kit.tar.xz" .
du -h "$root/out/gpu-kit.tar.xz"
