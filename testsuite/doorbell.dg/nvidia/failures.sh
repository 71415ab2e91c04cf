# shellcheck shell=bash
# Each call into NVIDIA's driver that a program's first constructs make fails in turn, over the units' stand-in for it.
source "${testsuite:?}/lib/script.sh"
stand_in=$prefix/../testsuite/unit/cuda/.libs
needs "stand-in for the driver (make check-programs builds it)" test -e "$stand_in/libcuda.so" || exit 0
export OMP_TARGET_OFFLOAD=MANDATORY XDG_CACHE_HOME=/dev/null

build() {
  doorbell cc --arch=sm_90 -- "$1" -O2 -fopenmp -I"$testsuite/.." -I"$testsuite/include" \
    "$testsuite/doorbell.dg/nvidia/support/failures.cc" -L"$stand_in" -Wl,-rpath,"$stand_in" -lcuda -o program
}

expect "GCC builds" 0 '' build g++
for runtime in full plugin; do expect "GCC's program, $runtime" 0 '' doorbell run --runtime=$runtime ./program; done
# Only with the CUDA toolkit, which the suite does not require.
if build clang++-19 2>/dev/null; then expect "Clang's program" 0 '' doorbell run ./program; fi
