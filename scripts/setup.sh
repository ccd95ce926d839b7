# shellcheck shell=bash
# Sourced by ./run, with $root set: installs and builds what is missing or out of date.

prefix=$root/.pixi/envs/default
installed=$root/install/prap_gaze

pixi_install() {
  local own=$root/.pixi/bootstrap conda
  if ! PATH=$PATH:$own/bin command -v pixi >/dev/null; then
    if conda=$(command -v micromamba mamba conda | head -n 1) && [[ $conda ]]; then
      "$conda" create --quiet --yes --prefix "$own" --override-channels -c conda-forge pixi
    else
      curl -fsSL https://pixi.sh/install.sh | PIXI_HOME=$own PIXI_NO_PATH_UPDATE=1 bash
    fi
  fi
  PATH=$PATH:$own/bin pixi install --manifest-path "$root/pixi.toml" "$@"
}

# Whether the stamp file is missing, or older than anything under the other paths.
is_stale() {
  local stamp=$1
  shift
  [[ ! -e $stamp || $(cd "$root" && find "$@" -name __pycache__ -prune -o -newer "$stamp" -print -quit) ]]
}

install_dependencies() {
  command -v cargo >/dev/null || { echo "Install Rust 1.100 or later: https://rustup.rs"; exit 1; }
  if is_stale "$prefix/.ready" pixi.toml scripts/fix_ros_wheels.py; then
    echo "Installing ROS 2, libtorch, OpenCV and OpenVINO into .pixi/ (4 GB)"
    pixi_install
    python "$root/scripts/fix_ros_wheels.py"
    touch "$prefix/.ready"
  fi
  command -v c++ >/dev/null || pixi_install --environment compilers
}

build_package() {
  local stamp=$root/install/.built
  is_stale "$stamp" src msg srv action stand_ins cmake config demo launch weights scripts/setup.sh \
    build.rs Cargo.toml Cargo.lock CMakeLists.txt package.xml "$prefix/.ready" || return 0
  echo "Building prap_gaze (about ten minutes the first time)"
  # Dated before the build, so that a file saved during it is built next time.
  touch "$root/.pixi/building"
  # OpenCV's FFmpeg loads the environment's OpenVINO, and a process can hold only one.
  (cd "$root" && colcon build --paths . stand_ins/*_msgs --event-handlers console_direct+ --cmake-args -G Ninja --no-warn-unused-cli \
    -DCMAKE_INSTALL_MESSAGE=NEVER -DCMAKE_INSTALL_RPATH="$prefix/lib" \
    -DPRAP_GAZE_OPENVINO="$prefix/lib/libopenvino_c.so.2600" \
    -DPRAP_GAZE_DOWNLOADS="${PRAP_GAZE_DOWNLOADS:-$root/.pixi/downloads}")
  mv "$root/.pixi/building" "$stamp"
}

# A ROS that the shell has sourced must not mix with this one.
unset PYTHONPATH LD_LIBRARY_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH RMW_IMPLEMENTATION
export PATH=$prefix/bin:$PATH:$HOME/.cargo/bin:$root/.pixi/envs/compilers/bin
export CONDA_PREFIX=$prefix AMENT_PREFIX_PATH=$prefix LIBTORCH=$prefix HDF5_DIR=$prefix LIBCLANG_PATH=$prefix/lib
export ROS_DISTRO=jazzy ROS_VERSION=2 _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
export RUSTFLAGS="-C link-arg=-Wl,-rpath,$prefix/lib"

mkdir -p "$root/.pixi"
(
  flock 9
  install_dependencies
  build_package
) 9>"$root/.pixi/lock" >&2 </dev/null

export PRAP_GAZE_PREFIX=$installed
for package in "$root"/install/{hri_msgs,tf2_msgs,vision_msgs,prap_gaze}; do
  export AMENT_PREFIX_PATH=$package:$AMENT_PREFIX_PATH
  export LD_LIBRARY_PATH=$package/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export PYTHONPATH=$package/lib/python3.12/site-packages${PYTHONPATH:+:$PYTHONPATH}
done
