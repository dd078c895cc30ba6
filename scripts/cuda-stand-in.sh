# Sourced by the other scripts and by tests. Builds the stand-in for NVIDIA's driver and cuBLAS in cuda/target, fetches
# the real NVRTC into .tools, and exports what makes the product use them. Returns non-zero if it cannot.

use_cuda_stand_in() {
  local sources=$PWD/cuda/src/test/cpp built=$PWD/cuda/target/stand-in nvrtc=$PWD/.tools/nvrtc installer
  command -v g++ >/dev/null && [ "$(uname -m)" = x86_64 ] || return 1
  for installer in micromamba conda; do
    if [ -e "$nvrtc/lib/libnvrtc.so.13" ] || ! command -v "$installer" >/dev/null; then continue; fi
    "$installer" create --yes --quiet --prefix "$nvrtc" --override-channels --channel conda-forge cuda-nvrtc=13.0 >&2
  done
  [ -e "$nvrtc/lib/libnvrtc.so.13" ] || return 1
  if [ ! -e "$built/libcuda.so.1" ] || [ -n "$(find "$sources" -newer "$built/libcuda.so.1")" ]; then
    rm -rf "$built" && mkdir -p "$built"
    g++ -std=c++17 -O2 -Wall -Werror -fPIC -shared -DSTANDIN_SOURCES="\"$sources\"" -Wl,-soname,libcuda.so.1 \
      -Wl,--no-as-needed "$sources"/*.cpp -lm -o "$built/libcuda.so.1" || return 1
    ln -s libcuda.so.1 "$built/libcublas.so.13"
  fi
  export LD_LIBRARY_PATH=$built CUDA_HOME=$nvrtc XDG_CACHE_HOME=$built/cache
}
