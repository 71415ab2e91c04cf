# shellcheck shell=bash
# An installation works wherever it is moved to, serves CMake and pkg-config, and is removed without a trace.
source "${testsuite:?}/lib/script.sh"
unset MAKEFLAGS MAKELEVEL
build() { make -s -C "$prefix/.." "$1" DESTDIR="$PWD/destination"; }

expect 'make install' 0 '' build install
command=$(find "$PWD/destination" -path '*/bin/doorbell')
moved="$PWD/moved here"
cp -a "${command%/bin/doorbell}" "$moved"
expect 'make uninstall' 0 '' build uninstall
expect 'leaves no file' 0 '^$' find destination ! -type d
expect "its libraries take each other, and not another installation's" 0 'runpath: \[[$]ORIGIN\]' \
  readelf -d "$moved/lib/doorbell/libdoorbell-gcc.so"

PATH=${PATH#"$prefix/bin:"}
export CUDA_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=0
[[ ! -e /dev/kfd ]] || export DOORBELL_DEVICE=sim
needs 'GCC for gfx906 and sm_80' "$moved/bin/doorbell" cc --arch=gfx906,sm_80 gcc -fopenmp "$testsuite/lib/probe.c" -o probe || exit 0
expect 'the demo runs from a moved tree' 0 'Device 0 runs gfx.*heat: .* on the device .*right' \
  env PATH="$moved/bin:$PATH" "$moved/share/doorbell/examples/demo"
expect 'so does the stock runtime' 0 '^$' "$moved/bin/doorbell" run --device=sim --runtime=stock ./probe

# Neither pkg-config's flags nor LD_PRELOAD can hold a space.
mv "$moved" plain
moved=$PWD/plain
simulated=(env DOORBELL_DEVICE=sim DOORBELL_LOG=info LD_PRELOAD="$moved/lib/doorbell/libdoorbell-sim.so")
expect 'the folder on the library path is enough for the plugins' 0 "$moved/lib/doorbell/libgomp-plugin-gcn.so.1" \
  "${simulated[@]}" LD_DEBUG=files LD_LIBRARY_PATH="$moved/lib/doorbell" ./probe
read -ra flags < <(PKG_CONFIG_PATH=$moved/share/pkgconfig pkg-config --libs doorbell)
expect "a program links with pkg-config's flags" 0 '^$' \
  "$moved/bin/doorbell" cc --arch=gfx906 gcc -fopenmp "$testsuite/lib/probe.c" "${flags[@]}" -o linked
expect 'and uses the shim with no launcher' 0 'init: [^\n]*plain/[^\n]*libdoorbell-gcc.so' "${simulated[@]}" LD_DEBUG=files ./linked

needs 'CMake and gfortran' command -v cmake gfortran || exit 0
project() {
  cmake -S "$moved/share/doorbell/examples" -B project -DCMAKE_PREFIX_PATH="$moved" '-DGPU_TARGETS=gfx900;gfx906' \
    -DDoorbell_TEST_DEVICE=sim:gfx906 && cmake --build project && ctest --test-dir project --output-on-failure
}
expect 'a CMake project bundles C, C++ and Fortran, and tests them on the simulator' 0 '0 tests failed out of 3' project
