# shellcheck shell=bash
# What the shim does to whole processes: nothing, serve them, or leave them to libgomp.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"

support=$testsuite/doorbell.dg/shim/support
shim=${prefix:?}/lib/doorbell/libdoorbell-gomp.so
gcc -O2 "$support/caller.c" -o caller -ldl

LD_PRELOAD=$shim cat /proc/self/maps >maps
expect "a process without OpenMP loads nothing more" 0 '^libc.so.6\nlibdoorbell-gomp.so[.0-9]*\n$' \
  sh -c "grep -o '/lib[^/]*\.so[^/]*$' maps | cut -c2- | sort -u"

# Python's wheels each bring a copy of libgomp under another name.
LC_ALL=C sed 's/libgomp\.so\.1/libgomq.so.1/g' "$(gcc -print-file-name=libgomp.so.1)" >libgomq.so.1
gcc -O2 -fopenmp -fPIC -c "$support/barriers.c"
gcc -shared barriers.o -lgomp -o libsystem.so
gcc -shared barriers.o ./libgomq.so.1 -Wl,-rpath,"$PWD" -o libvendored.so
expect "each module keeps its own libgomp" 0 '^(barriers_work=1\n){3}' env LD_PRELOAD="$shim" timeout 60 \
  ./caller ./libsystem.so barriers_work ./libvendored.so barriers_work ./libsystem.so barriers_work

offload() { doorbell cc --arch=gfx906 -- gcc -O2 -fopenmp -fPIC -shared "$@"; }
needs "GCC for gfx906" offload "$support/region.c" -o libregion.so || exit 0
gcc -O2 -fopenacc -fPIC -shared "$support/openacc-data.c" -o libopenacc.so
run() { doorbell run --device=sim:gfx906 "$@"; }

expect "a module that offloads is served" 0 'the shim serves this process.*on_device=1' \
  run --log=debug ./caller ./libregion.so on_device
expect "OpenACC sends the process to libgomp" 0 'to libgomp, because ./libopenacc.so uses OpenACC.*on_device=1' \
  run --log=info ./caller ./libopenacc.so copy_in ./libregion.so on_device
expect "OpenACC that comes too late is refused" 1 'on_device=1.*OpenACC.*--runtime=plugin' \
  run ./caller ./libregion.so on_device ./libopenacc.so copy_in

linked=('-Wl,--as-needed' "-L${shim%/*}" -ldoorbell-gomp "-Wl,-rpath,${shim%/*}")
run_linked() { env DOORBELL_DEVICE=sim:gfx906 DOORBELL_LOG=debug LD_PRELOAD="${shim%/*}/libdoorbell-sim.so" "$@"; }
offload "$support/region.c" "${linked[@]}" -o liblinked.so
expect "the shim works linked, with no library path and no libgomp named" 0 'the shim serves this process.*on_device=1' \
  run_linked ./caller ./liblinked.so on_device

doorbell cc --arch=gfx906 -- gcc -O2 -fopenmp "$support/region.c" "$support/region-main.c" "${linked[@]}" -o linked
expect "--as-needed leaves libgomp out of a program" 1 '' sh -c 'readelf -d linked | grep libgomp'
expect "that program offloads all the same" 0 'the shim serves this process.*on_device=1' run_linked ./linked
expect "that program runs on the host with offloading disabled" 0 'on_device=0' env OMP_TARGET_OFFLOAD=DISABLED ./linked
