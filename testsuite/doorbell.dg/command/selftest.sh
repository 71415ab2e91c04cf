# shellcheck shell=bash
source "${testsuite:?}/lib/script.sh"

CUDA_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=-1 expect 'with no GPU it fails, and says why' 1 \
  '--device=sim.*GPUs tested: 0 of 0' doorbell selftest
expect 'a compiler that cannot build is reported' 1 'cannot build for gfx906.*GPUs tested: 0 of 1' \
  doorbell selftest --device=sim:gfx906 --compiler=false
needs 'GCC for gfx906' doorbell cc --arch=gfx906 gcc -fopenmp "$testsuite/lib/probe.c" -o probe || exit 0
expect 'it checks and times each runtime' 0 \
  'is simulated.*\| mapping( \| ok){3} \|.*\| empty( \| [0-9.]+){3} \|.*GPUs tested: 1 of 1. Failures under Doorbell: 0' \
  doorbell selftest --device=sim:gfx906 --compiler=gcc
