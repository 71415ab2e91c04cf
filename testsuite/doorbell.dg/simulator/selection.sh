# shellcheck shell=bash
# The simulator as a library of its own, under a program that knows nothing of Doorbell.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"

preloaded() { env LD_PRELOAD="$prefix/lib/doorbell/libdoorbell-sim.so" DOORBELL_DEVICE="$1" "${@:2}"; }

node=/sys/devices/virtual/kfd/kfd/topology/nodes/1/properties

expect "other programs get no threads" 0 'Threads:\t1\n' preloaded sim grep Threads /proc/self/status
expect "the topology describes the target" 0 'device_id 53259' preloaded sim:gfx90c sed -n p $node
expect "nothing is simulated unless asked" 0 '^(?!.*device_id 53259)' preloaded gpu sh -c "sed -n p $node; echo end"

if needs rocminfo command -v rocminfo; then
  expect "rocminfo lists each GPU" 0 'gfx906.*Doorbell simulator.*gfx90a.*Doorbell simulator.*gfx1030' \
    preloaded ' SIM: gfx906, GFX90A gfx1030' rocminfo
  expect "a program with no code object gets gfx906" 0 'Name: +gfx906' preloaded sim rocminfo
  expect "an unknown target is refused" 1 "'gfx803' is not one of gfx906" preloaded sim:gfx803 rocminfo
fi

expect 'a target on each line' 0 'Device 0: [^\n]*gfx906.*Device 1: [^\n]*gfx900' doorbell info --device=$'sim:gfx906\ngfx900'
expect "a target's features are explained" 1 'without its features; HSA_XNACK' doorbell info --device=sim:gfx906:xnack+
expect "so is an NVIDIA GPU" 1 'only AMD GPUs are simulated: gfx906' doorbell info --device=sim:sm_80
expect 'and a limit on the size of files' nonzero 'raise .ulimit -f.' bash -c 'ulimit -f 1000 && doorbell info --device=sim'
