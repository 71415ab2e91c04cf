# shellcheck shell=bash
# With Clang, `doorbell cc` uses the compiler's own bundling.
source "${testsuite:?}/lib/script.sh"
source=$testsuite/doorbell.dg/command/support/everywhere.c
export OMP_TARGET_OFFLOAD=MANDATORY

needs 'Clang for AMD' doorbell cc --arch=gfx906 clang-19 -fopenmp "$testsuite/lib/probe.c" -o probe || exit 0
expect 'builds' 0 '' doorbell cc --arch=gfx906,gfx90a clang-19 -O2 -fopenmp "$source" -o program
strip program
expect 'runs on two different GPUs, and not on a third' 0 '^default 14850, device 0: 14850, device 1: 14850\n$' \
  doorbell run --device=sim:gfx908,gfx90a,gfx906 ./program
expect 'info gives the flag' 0 'from Clang.*Device 0 cannot run it.*--offload-arch=gfx908.*Device 1 runs gfx90a' \
  doorbell info --device=sim:gfx908,gfx90a program
expect '--require' 1 'no code for gfx908, sm_80;' doorbell info --require=gfx90a,gfx908,sm_80 program

# The newer GPUs need a Clang and a ROCr that Debian 12 lacks.
[[ -n $ROOT ]] || exit 0
"$testsuite/in-root" --write clang "$ROOT" clang-21
expect 'builds for CDNA and RDNA' 0 '' doorbell cc --arch=gfx90a,gfx1200,gfx1201 ./clang -O2 -fopenmp "$source" -o newer
expect 'runs on gfx90a, gfx1200 and gfx1201 at once' 0 '^default 14850(, device [012]: 14850){3}\n$' \
  doorbell run --device=sim:gfx1201,gfx90a,gfx1200 "$testsuite/with-libraries" "$ROOT/usr/lib/x86_64-linux-gnu" ./newer
