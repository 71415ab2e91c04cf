# shellcheck shell=bash
# For tests that are scripts. Each starts in an empty folder, with the staged `doorbell` first on PATH, and with $prefix
# (the staged tree), $testsuite (its sources) and $ROOT (the other root, if any) set.

: "${prefix:?}" "${testsuite:?}"
ulimit -c 0

# expect NAME STATUS PATTERN COMMAND...: the command ends with STATUS (a number, or `nonzero`), and its output matches
# PATTERN, a Perl expression in which `.` matches a newline too. The output stays in the file `output`.
expect() {
  local name=$1 status=$2 pattern=$3 result
  shift 3
  { "$@" >output 2>&1; } 2>/dev/null
  result=$?
  if [[ $result == "$status" || ($status == nonzero && $result != 0) ]] &&
    { cat output && printf '\0'; } | LC_ALL=C grep -Pzq -- "(?s)$pattern"; then
    echo "PASS: $name"
  else
    printf '%s\n' "FAIL: $name" "  $*" "  ended with $result; expected $status and: $pattern" \
      "$(tail -n 30 output | cut -c -400 | sed 's/^/  | /')"
  fi
}

# needs WHAT COMMAND...: reports UNSUPPORTED and fails, unless the command succeeds.
needs() {
  "${@:2}" >/dev/null 2>&1 || { echo "UNSUPPORTED: no $1" && false; }
}
