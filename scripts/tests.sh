# Sourced by scripts/test and scripts/test-slow.

. scripts/jdk.sh
find_jdk
need_maven
maven=(mvn --batch-mode --no-transfer-progress)

# Runs the Java tests that a JUnit tag expression selects, and the Python tests that a pytest marker expression selects.
# Both must be built already.
run_tests() {
  local tags=$1 markers=$2 status=0
  # This makes the start-up cache, before several tests would each do so.
  ./tensor-repl --version

  # The two halves run side by side. Job control gives the first a process group to end, and keeps it from ignoring the
  # interrupts that it tests.
  log=$(mktemp)
  set -m
  scripts/test-python -m "$markers" </dev/null >"$log" 2>&1 &
  python=$!
  set +m
  trap 'kill -- -$python 2>/dev/null || true; rm -f "$log"' EXIT
  "${maven[@]}" -Dgroups="$tags" -Dmaven.main.skip -Dmaven.resources.skip compile surefire:test@default-test || status=$?
  wait $python || status=$?
  cat "$log"
  return $status
}
