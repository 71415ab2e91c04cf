# shellcheck shell=bash
# A program that cannot offload says why, once, and OMP_TARGET_OFFLOAD=MANDATORY makes that an error.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"
where=$testsuite/doorbell.dg/libgomp/support/where.c
build() { doorbell cc --arch="$1" -- gcc -O2 -fopenmp "$where" "${@:2}"; }
unset OMP_TARGET_OFFLOAD
export CUDA_VISIBLE_DEVICES=''

echo 'GOMP_9.5 { global: *; };' >future.map
gcc -shared -fPIC "${where%/*}/future-libgomp.c" -Wl,--version-script=future.map -o future.so
expect 'an unknown libgomp' 0 '^doorbell: [^\n]*GOMP_9.5[^\n]*GOMP_6.0.2[^\n]*\nversion 0\n$' \
  doorbell run --runtime=plugin -- env LD_PRELOAD=./future.so true

needs 'GCC for AMD' build gfx906 -o amd || exit 0
build gfx900 -DLIBRARY -shared -fPIC -o libwhere.so
build gfx906 -DUSES_LIBRARY -o mixed -L. -lwhere -Wl,-rpath,"$PWD"

for runtime in plugin full; do
  run=(doorbell run "--runtime=$runtime")
  expect "$runtime: no driver" 0 '^doorbell: [^\n]*run on the host[^\n]*(\n  [^\n]*)+\nhost of 0\n$' \
    env HSA_RUNTIME_LIB=/nonexistent "${run[@]}" ./amd
  expect "$runtime: no driver, mandatory" 1 '^doorbell: OMP_TARGET_OFFLOAD is MANDATORY.*/nonexistent' \
    env HSA_RUNTIME_LIB=/nonexistent OMP_TARGET_OFFLOAD=MANDATORY "${run[@]}" ./amd
  expect "$runtime: disabled" 0 '^host of 0\n$' env OMP_TARGET_OFFLOAD=DISABLED "${run[@]}" ./amd
  expect "$runtime: another target" 0 '^doorbell: [^\n]*run on the host.*gfx906.*gfx900.*host of 0\n$' \
    "${run[@]}" --device=sim:gfx900 ./amd
  expect "$runtime: the default device is one with code" 0 '^device of 1\n$' \
    "${run[@]}" --device=sim:gfx900,gfx906 ./amd
  expect "$runtime: a library for another target" 0 \
    '^doorbell: [^\n]*on the host[^\n]*(\n  )?[^\n]*gfx900[^\n]*\ndevice of 1\nlibrary: host, 2 runs\n$' \
    "${run[@]}" --device=sim:gfx906 ./mixed
  expect "$runtime: a library for another target, mandatory" 1 'doorbell: .*MANDATORY.*gfx900' \
    env OMP_TARGET_OFFLOAD=MANDATORY "${run[@]}" --device=sim:gfx906 ./mixed
done

needs 'GCC for NVIDIA' build sm_80 -o nvidia || exit 0
expect 'code for the other vendor' 0 '^doorbell: .*no code for AMD GPUs.*host of 0\n$' \
  doorbell run --runtime=plugin --device=sim:gfx906 ./nvidia
