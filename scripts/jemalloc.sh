# Sourced by tests. Fetches jemalloc into .tools, and prints the path of its library. Returns non-zero if it cannot.

find_jemalloc() {
  local folder=$PWD/.tools/jemalloc installer
  local library=$folder/lib/libjemalloc.so.2
  for installer in micromamba conda; do
    if [ -e "$library" ] || ! command -v "$installer" >/dev/null; then continue; fi
    "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge libjemalloc >&2
  done
  [ -e "$library" ] && echo "$library"
}
