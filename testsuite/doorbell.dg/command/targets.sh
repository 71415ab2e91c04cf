# shellcheck shell=bash
# `doorbell cc` builds one GCC program for several GPUs, each device gets its own code, and mixtures are refused.
source "${testsuite:?}/lib/script.sh"
support=$testsuite/doorbell.dg/command/support
export OMP_TARGET_OFFLOAD=MANDATORY
one='^default 14850, device 0: 14850\n$' two='^default 14850, device 0: 14850, device 1: 14850\n$'

expect 'an unknown target is refused' 125 "'navi' is not a target" doorbell cc --arch=gfx906,navi gcc a.c
expect 'an unknown feature is refused' 125 "feature 'ecc\\+'" doorbell cc --arch=gfx906:ecc+ gcc a.c
expect 'a list may have a target on each line, as amdgpu-arch prints it' 1 'no code for gfx906, gfx900;' \
  doorbell info --require=$'gfx906\r\ngfx900\n' /bin/true
expect 'an empty list is refused' 125 'list of targets is empty' doorbell cc --arch=, gcc a.c
expect 'a missing compiler is named' 125 'cannot find the compiler gcc-0' doorbell cc --arch=gfx906 gcc-0 a.c
expect 'so is a program that is no compiler' 125 'true is neither GCC nor Clang' doorbell cc --arch=gfx906 true a.c
expect 'GCC has no host device' 125 "Clang's host device" doorbell cc --arch=x86_64 gcc a.c
expect 'a static program is refused' 125 'leave out -static' doorbell cc --arch=gfx906 gcc -fopenmp -static a.c
expect 'a question passes through' 0 'gcc version' doorbell cc --arch=gfx900,gfx906 gcc -v

needs 'GCC for gfx900 and sm_80' doorbell cc --arch=gfx900,sm_80 gcc -fopenmp "$testsuite/lib/probe.c" -o probe || exit 0
cc() { doorbell cc --arch='GFX900, gfx906' --arch sm_80 -- gcc -O2 -fopenmp "$@"; }

expect 'GCC builds for a GPU that is newer than itself' 0 '^$' doorbell cc --arch=sm_120 gcc -fopenmp "$testsuite/lib/probe.c" -o newest
expect 'with its newest PTX' 1 'no code for sm_75;' doorbell info --require=sm_75,sm_89,sm_120 newest
expect 'compiling alone' 0 '^$' cc -c "$support/everywhere.c" -o everywhere.o
echo "everywhere.o -o 'the program'" >arguments
mkdir 'odd "tmp"'
TMPDIR=$PWD/'odd "tmp"' expect 'linking alone, from a response file' 0 '^$' cc @arguments
expect 'no temporary file is left' 0 '^$' find 'odd "tmp"' -name 'doorbell*'
strip 'the program'

# One code object holds Doorbell's copy kernels.
gcc -shared -fPIC "$testsuite/doorbell.dg/amd/support/watched-rocr.c" "$support/count-loads.c" -o counting-rocr.so
for runtime in full plugin; do
  HSA_RUNTIME_LIB=$PWD/counting-rocr.so expect "the code for other GPUs stays unloaded, $runtime" 0 '\b2 code objects' \
    doorbell run --runtime=$runtime --device=sim:gfx906 './the program'
done
for runtime in full plugin; do
  for target in gfx900 gfx906; do
    expect "stripped, on $target, $runtime" 0 "$one" doorbell run --runtime=$runtime --device=sim:$target './the program'
  done
  expect "on both at once, $runtime" 0 "$two" doorbell run --runtime=$runtime --device=sim:gfx906,gfx900 './the program'
  expect "a GPU that it has no code for is never the default, $runtime" 0 "$one" \
    doorbell run --runtime=$runtime --device=sim:gfx908,gfx906 './the program'
done
expect 'on the stock runtime, for its first target' 0 "$one" doorbell run --runtime=stock --device=sim:gfx900 './the program'

expect 'a shared library' 0 '^$' cc -shared -fPIC -DLIBRARY -MD "$support/everywhere.c" -o libeverywhere.so
expect 'a program with no device code of its own' 0 '^$' cc "$support/caller.c" -L. -leverywhere -Wl,-rpath,"$PWD" -o caller
expect 'the library runs on both' 0 "$two" doorbell run --device=sim:gfx900,gfx906 ./caller

expect 'info lists the code of libraries, and what runs where' 0 \
  'libeverywhere.so\n  gfx900.*\n  gfx906.*\n  sm_80: PTX.*\n  Device 0 runs gfx906.*Device 1 cannot run it: the code is for gfx900.*, gfx906.* the device is gfx908.*-march=gfx908' \
  doorbell info --device=sim:gfx906,gfx908 ./caller
expect "info simulates the program's own target" 0 'Device 0 runs gfx900' doorbell info --device=sim 'the program'
cp 'the program' 'quote"d'
expect 'info as JSON' 1 '"path": "quote\\"d".*"target": "sm_80".*"runs": false,\s+"reason": "the code is for' \
  doorbell info --json --device=sim:gfx908 'quote"d'
expect 'info on a program with no device code' 1 '/true has no device code' doorbell info true
expect 'info on a text file' 125 'arguments is not a program' doorbell info arguments
expect 'info on an object file' 125 'everywhere.o: .*until it is linked' doorbell info everywhere.o

expect '--require passes' 0 '^$' doorbell info --require=gfx906,gfx900,sm_80,sm_90 'the program' libeverywhere.so
expect '--require names what each file lacks' 1 \
  'probe has no code for gfx906, sm_70; it has gfx900.*, sm_80\n.*caller has no code for gfx906, sm_70; it has no device code' \
  doorbell info --require=gfx906,sm_70 probe caller

meddled() { env "$1" doorbell cc --arch="$2" "$support/meddling-gcc" -fopenmp "$support/everywhere.c" -o mixed; }
expect 'differing kernels are refused' 125 'differ in their kernels: where gfx900 has no more, gfx906 has sum_on' \
  meddled ADD=-DEXTRA_KERNEL gfx900,gfx906
expect 'differing variables are refused' 125 'differ in their variables: .*extra of 4 bytes' \
  meddled ADD=-DEXTRA_VARIABLE gfx900,gfx906
expect 'the wrong target is refused' 125 'asked for gfx906, the compiler built a code object for gfx900' \
  meddled SWAP=gfx900 gfx906
expect 'a refused program is not left behind' 0 '' test ! -e mixed
expect 'standard input is refused' 125 'standard input' cc -xc -
expect 'a failed link names its target' 1 'undefined.*that was the build for gfx906' cc "$support/caller.c"

offset=$(grep -aboP 'BNDLDoorbell\x00' 'quote"d' | cut -d: -f1)
printf '\2' | dd of='quote"d' bs=1 seek=$((offset + 16)) conv=notrunc status=none
expect 'info refuses a newer bundle' 125 'has version 2, and this Doorbell reads version 1' doorbell info 'quote"d'
expect 'so does the runtime' nonzero 'has version 2' doorbell run --device=sim:gfx906 './quote"d'
