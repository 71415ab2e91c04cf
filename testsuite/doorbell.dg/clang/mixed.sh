# shellcheck shell=bash
# A process with code from both compilers has one numbering and one table, whichever host runtime comes first.
source "${testsuite:?}/lib/script.sh"
support=$testsuite/doorbell.dg/clang/support

build_half() {
  doorbell cc --arch=gfx906 -- "$2" -O2 -fopenmp -fPIC -shared -I"$testsuite/include" \
    "$support/half.c" -o "lib$1-half.so"
}
needs "GCC for AMD GPUs" build_half gcc gcc || exit 0
needs "Clang 19 for AMD GPUs" build_half clang clang-19 || exit 0

gcc "$support/halves.c" -L. -Wl,-rpath,"$PWD" -lgcc-half -lclang-half -o libgomp-first
gcc "$support/halves.c" -L. -Wl,-rpath,"$PWD" -lclang-half -lgcc-half -o libomp-first
expect "libgomp first" 0 '^one table' doorbell run --device=sim:gfx906,gfx906 ./libgomp-first
expect "libomp first" 0 '^one table' doorbell run --device=sim:gfx906,gfx906 ./libomp-first interleaved
