# shellcheck shell=bash disable=SC2016
# `doorbell run` and `doorbell env`.
source "${testsuite:?}/lib/script.sh"
libraries=$prefix/lib/doorbell

for subcommand in run env info cc selftest; do
  expect "$subcommand has --help" 0 "Usage: doorbell $subcommand" doorbell $subcommand --help
done
expect 'no subcommand gives the usage' 125 'Subcommands:.*selftest' doorbell
expect 'an unknown option is refused' 125 '^doorbell: .*--devise.*doorbell run --help' doorbell run --devise=sim true
expect 'a wrong value lists the right ones' 125 "'fast'.*full, plugin, stock" doorbell run --runtime=fast true
expect 'an unknown variable lists the right ones' 125 'DOORBELL_DEVISE.*DOORBELL_DEVICE' env DOORBELL_DEVISE=sim doorbell run true
expect 'a program with no subcommand is told of run' 125 'write .doorbell run \./heat.' doorbell ./heat
expect 'an unknown subcommand lists the right ones' 125 'build is not a subcommand; they are run, env,' doorbell build
expect 'help is --help' 0 'Usage: doorbell cc' doorbell help cc
expect 'a repeated list adds up, and another option takes its last value' 0 '^pools,spin\nerror\n$' \
  doorbell run --disable=pools --log=debug --disable spin --log=error printenv DOORBELL_DISABLE DOORBELL_LOG
expect 'run needs a program' 125 'no program to run' doorbell run --log=info

expect "the program's status comes back" 42 '' doorbell run sh -c 'exit 42'
expect "the program's words are its own" 0 '^\[--help\]\[run\]\[--\]\[a b\]\[\]$' \
  doorbell run --log warn printf '[%s]' --help run -- 'a b' ''
touch local && chmod +x local
expect 'a missing program is named' 127 'cannot run local: .*write \./local' doorbell run local

expect 'each option sets its variable' 0 '^1 a b.json 1 pools,spin 64K debug sim\n' \
  doorbell run --check --trace='a b.json' --report --disable pools,spin --stack-size=64K --log=debug -- sh -c \
  'echo $DOORBELL_CHECK $DOORBELL_TRACE $DOORBELL_REPORT $DOORBELL_DISABLE $DOORBELL_STACK_SIZE $DOORBELL_LOG $DOORBELL_DEVICE'
expect 'an option wins over its variable, however it is typed' 0 '^sim:gfx906,gfx900\n$' \
  env DOORBELL_DEVICE=gpu doorbell run --device=' SIM: GFX906, gfx900' printenv DOORBELL_DEVICE
expect 'auto says when it simulates' 0 '^doorbell: no GPU found, so simulating one\nsim\n$' \
  env CUDA_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=-1 doorbell run --device=auto printenv DOORBELL_DEVICE

lists() { env LD_LIBRARY_PATH=/mine LD_PRELOAD= "$@" sh -c 'echo "$LD_LIBRARY_PATH|$LD_PRELOAD"'; }
expect 'full is the default' 0 "^\\Q$libraries:/mine|$libraries/libdoorbell-gomp.so\\E\\n" lists doorbell run
expect 'plugin preloads nothing' 0 "^\\Q$libraries:/mine|\\E\\n" lists doorbell run --runtime=plugin
expect 'stock undoes an enclosing run, and can still simulate' 0 "^\\Q/mine|$libraries/libdoorbell-sim.so\\E\\n" \
  lists doorbell run doorbell run --runtime=stock --device=sim

# shellcheck disable=SC2089
hostile='it'\''s $(touch owned) "[x]" \.json'
from_env() { (eval "$(doorbell env --trace="$hostile")" && [[ $DOORBELL_TRACE == "$hostile" && ! -e owned ]] && printenv LD_PRELOAD); }
expect 'env keeps text as text' 0 'libdoorbell-gomp.so' from_env
from_modulefile() {
  { echo 'proc setenv {name value} { puts $value }; proc prepend-path {name value} { puts $name }' &&
    doorbell env --modulefile --trace="$hostile"; } | tclsh | grep -v asan | cmp - <(printf '%s\n' "$hostile" LD_LIBRARY_PATH LD_PRELOAD)
}
needs tclsh command -v tclsh && expect 'so does its modulefile' 0 '' from_modulefile

completions() {
  # shellcheck source=/dev/null
  source /usr/share/bash-completion/bash_completion && source "$testsuite/../packaging/doorbell.bash"
  COMP_LINE="doorbell $*" COMP_WORDS=(doorbell "$@") COMP_CWORD=$#
  COMP_POINT=${#COMP_LINE}
  _doorbell doorbell 2>/dev/null
  echo "${COMPREPLY[*]}"
}
if needs bash-completion test -e /usr/share/bash-completion/bash_completion; then
  expect 'completion knows subcommands' 0 '^selftest\n' completions sel
  expect 'completion knows options' 0 '^--runtime= --report\n' completions run --r
  expect 'completion knows values' 0 '^plugin\n' completions info --runtime p
fi

undocumented() {
  local name
  for name in $(for subcommand in run env info cc selftest; do doorbell $subcommand --help; done |
    grep -oE -- '--[a-z-]+|DOORBELL_[A-Z_]+' | sort -u); do
    tr -d '\134' <"$testsuite/../packaging/doorbell.1" | grep -qe "$name" || echo "man page: $name"
    grep -qe "$name" "$testsuite/../docs/command.md" || echo "command.md: $name"
  done
}
expect 'every option is in the manuals' 0 '^$' undocumented
