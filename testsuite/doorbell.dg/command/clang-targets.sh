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

mkdir bare
printf '#!/bin/sh\nexec clang-19 -nostdinc -resource-dir=bare "$@"\n' >bare-clang && chmod +x bare-clang
expect 'a Clang without its OpenMP runtime is told the package' 1 "omp.h.*doorbell: [^\\n]*: libomp-19-dev\\)" \
  doorbell cc --arch=x86_64 ./bare-clang -fopenmp -c "$source"
expect 'and a whole one is not' 1 '^(?!.*doorbell:)' doorbell cc --arch=x86_64 clang-19 -fopenmp missing.c

# The loader searches DT_RPATH, which some linkers write by default, before LD_LIBRARY_PATH.
llvm=$(clang-19 -print-resource-dir)/../..
clang-19 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -Wl,--disable-new-dtags,-rpath,"$llvm" "$source" -o old-tags
expect "DT_RPATH does not hide Doorbell" 0 "runs Clang's code for x86_64.*default 14850" \
  doorbell run --log=info timeout 60 ./old-tags

# The second link finds the first one's output, and makes the host device's image depend on it.
support=$testsuite/doorbell.dg/general/support
for_host() { doorbell cc --arch=x86_64 clang-19 -fopenmp -I"$testsuite/include" "$@"; }
for _ in first second; do for_host -shared -fPIC -Wl,-soname,libcounting.so "$support/counting.c" -o libcounting.so; done
for_host "$testsuite/doorbell.dg/general/shared-libraries.c" "$support/doubling.c" -Wl,-rpath,"$PWD" -o unloads
expect 'a library that was linked twice can be closed' 0 '' doorbell run ./unloads unload

doorbell cc --arch=gfx906 clang-19 -O2 -fopenmp -fopenmp-target-jit "$source" -o bitcode
expect 'info finds bitcode' 0 'LLVM bitcode for AMD GPUs.*Device 0 runs LLVM bitcode' doorbell info --device=sim:gfx906 bitcode
expect "another processor's bitcode is refused" nonzero 'bitcode is for gfx906; build it with --offload-arch=gfx90a' \
  doorbell run --device=sim:gfx90a ./bitcode

# The newer GPUs need a Clang and a ROCr that Debian 12 lacks.
[[ -n $ROOT ]] || exit 0
"$testsuite/in-root" --write clang "$ROOT" clang-21
expect 'builds for CDNA and RDNA' 0 '' doorbell cc --arch=gfx90a,gfx1200,gfx1201 ./clang -O2 -fopenmp "$source" -o newer
expect 'runs on gfx90a, gfx1200 and gfx1201 at once' 0 '^default 14850(, device [012]: 14850){3}\n$' \
  doorbell run --device=sim:gfx1201,gfx90a,gfx1200 "$testsuite/with-libraries" "$ROOT/usr/lib/x86_64-linux-gnu" ./newer
