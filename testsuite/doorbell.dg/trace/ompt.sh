# shellcheck shell=bash
# One tool sees the same device events under LLVM's runtime and under ours, from Clang's program and from GCC's.
# shellcheck source=testsuite/lib/script.sh
. "${testsuite:?}/lib/script.sh"
support=$testsuite/doorbell.dg/trace/support

gcc -shared -fPIC "$support/tool.c" -o tool.so
export OMP_TOOL_LIBRARIES=$PWD/tool.so OMP_TARGET_OFFLOAD=MANDATORY

# events FILE COMMAND...: each line starts with its construct's number. Within a construct the order is the runtime's.
events() { "${@:2}" >unsorted && LC_ALL=C sort unsorted >"$1"; }

needs Clang doorbell cc --arch=x86_64 -- clang-19 -O1 -fopenmp "$support/constructs.c" -o by-clang || exit 0
expect "LLVM's runtime gives the tool events" 0 '' events llvm doorbell run --runtime=stock ./by-clang
expect "they include the kernel's" 0 '2 submit 2 teams' cat llvm
events ours doorbell run ./by-clang
expect 'ours are the same' 0 '\A\z' diff llvm ours

expect 'storage is deleted after its last copy' 0 '2 from device[^\n]*\n2 delete' cat unsorted

export TOOL_EMI=1
events llvm doorbell run --runtime=stock ./by-clang
events ours doorbell run ./by-clang
expect "and so are OpenMP 5.1's" 0 '\A\z' diff llvm ours

needs "GCC's GCN compiler" doorbell cc --arch=gfx906 -- gcc -O1 -fopenmp "$support/constructs.c" -o by-gcc || exit 0
events ours doorbell run --device=sim ./by-gcc
expect "GCC's program gives them too" 0 '\A\z' diff llvm ours
expect "so do libgomp's own copies, however the shim was left out" 0 'to device, host to device, 400 bytes.*from device' \
  doorbell run --device=sim env LD_PRELOAD=libdoorbell-sim.so ./by-gcc
expect 'OMP_TOOL turns the tool off' 0 '\A\z' env OMP_TOOL=disabled doorbell run --device=sim ./by-gcc
