# shellcheck shell=bash
# --trace=tracy keeps to the loopback interface; a build without Tracy says what it lacks.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"

needs Clang doorbell cc --arch=x86_64 -- clang-19 -O1 -fopenmp "$testsuite/doorbell.dg/trace/support/constructs.c" \
  -o program || exit 0
export OMP_TARGET_OFFLOAD=MANDATORY
if [[ ! -e $prefix/lib/doorbell/libdoorbell-tracy.so ]]; then
  expect 'the message names the option' 1 'configured with --with-tracy' doorbell run --trace=tracy ./program
  exit
fi

# The client holds the program at its exit until a profiler has taken the trace.
TRACY_NO_EXIT=1 doorbell run --trace=tracy ./program &
program=$!
trap 'kill "$program" 2>/dev/null' EXIT

# sockets TABLE...: the program's own lines of those tables in /proc/net.
sockets() {
  local inodes
  inodes=$(find "/proc/$program/fd" -lname 'socket:*' -printf '%l\n' | tr -dc '0-9\n')
  [[ -n $inodes ]] && (cd /proc/net && cat "$@" 2>/dev/null | grep -wF "$inodes")
}
for _ in {1..600}; do
  sockets tcp tcp6 >/dev/null && break
  sleep 0.1
done
expect 'it listens on the loopback interface' 0 '\A *\d+: (0100007F|0{24}01000000):[^\n]*\n\z' sockets tcp tcp6
expect 'it announces itself to nobody' 1 '\A\z' sockets udp udp6
