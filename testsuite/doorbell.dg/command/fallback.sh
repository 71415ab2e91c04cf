# shellcheck shell=bash
# A program that runs on the host says why, once. Under OMP_TARGET_OFFLOAD=MANDATORY that is its error.
source "${testsuite:?}/lib/script.sh"
support=$testsuite/doorbell.dg/command/support

# falls_back NAME REASON COMMAND...
falls_back() {
  local name=$1 reason=$2
  shift 2
  expect "$name" 0 "^(?!.*($reason).*\\1)doorbell: .*$reason.*default 0\\n\$" "$@"
  OMP_TARGET_OFFLOAD=MANDATORY expect "$name, when offloading is mandatory" nonzero "^(?!.*default 0).*doorbell: .*$reason" "$@"
}

gcc -shared -fPIC "$support/no-permission.c" -o no-permission.so
for variant in 'gcc full' 'gcc plugin' 'clang-19 full'; do
  read -r compiler runtime <<<"$variant"
  [[ -e $compiler ]] || needs "$compiler for gfx906" \
    doorbell cc --arch=gfx906 "$compiler" -O2 -fopenmp "$support/everywhere.c" -o "$compiler" || continue
  run=(doorbell run --runtime="$runtime")

  HSA_RUNTIME_LIB=/no/such/rocr.so falls_back "$variant: no ROCr" 'no/such/rocr.so' "${run[@]}" "./$compiler"
  [[ -e /dev/kfd ]] || falls_back "$variant: no driver" 'there is no /dev/kfd.*--device=sim' "${run[@]}" "./$compiler"
  falls_back "$variant: no permission" 'no permission to open /dev/kfd' \
    env LD_PRELOAD=./no-permission.so "${run[@]}" "./$compiler"
  ROCR_VISIBLE_DEVICES=-1 falls_back "$variant: a hidden device" "ROCR_VISIBLE_DEVICES='-1'" \
    "${run[@]}" --device=sim "./$compiler"
  ROCR_VISIBLE_DEVICES='' expect "$variant: hiding every GPU asks for the host" 0 '^default 0\n$' "${run[@]}" "./$compiler"
  ROCR_VISIBLE_DEVICES=-1 OMP_TARGET_OFFLOAD=MANDATORY expect "$variant: unless offloading is mandatory" nonzero \
    '^doorbell: .*MANDATORY.*--device=sim' "${run[@]}" "./$compiler"
  CUDA_VISIBLE_DEVICES='' HSA_RUNTIME_LIB=/no/such/rocr.so expect "$variant: the other vendor's list says nothing of this one" \
    0 'on the host.*no/such/rocr.so' "${run[@]}" "./$compiler"
  falls_back "$variant: another target" 'code is for gfx906[^\n]* the device is gfx900[^\n]*arch=gfx900' \
    "${run[@]}" --device=sim:gfx900 "./$compiler"
  falls_back "$variant: the simulator is not loaded" 'simulator was asked for, but is not preloaded' \
    "${run[@]}" env DOORBELL_DEVICE=sim "./$compiler"
  # libgomp tells a plugin nothing of a number that names no device.
  [[ $runtime == plugin ]] || OMP_DEFAULT_DEVICE=3 expect "$variant: a number past the last device" 0 \
    '^doorbell: [^\n]*on the host, because there is no device 3: the devices are 0 to 0\ndefault 0, device 0: 14850\n$' \
    "${run[@]}" --device=sim "./$compiler"
  OMP_DEFAULT_DEVICE=1 expect "$variant: the host's own number" 0 '^default 0, device 0: 14850\n$' \
    "${run[@]}" --device=sim "./$compiler"
  OMP_TARGET_OFFLOAD=DISABLED expect "$variant: nothing is said when offloading is disabled" 0 '^default 0\n$' \
    "${run[@]}" --device=sim:gfx900 "./$compiler"
done

if needs 'GCC for sm_80' doorbell cc --arch=sm_80 gcc -O2 -fopenmp "$support/everywhere.c" -o nvidia; then
  CUDA_VISIBLE_DEVICES=99 falls_back 'no NVIDIA GPU' "(?:libcuda.so.1|CUDA_VISIBLE_DEVICES='99')[^\\n]*" doorbell run ./nvidia
  CUDA_VISIBLE_DEVICES='' expect 'every NVIDIA GPU is hidden' 0 '^default 0\n$' doorbell run ./nvidia
  CUDA_VISIBLE_DEVICES=-1 expect 'the log tells of that' 0 'on the host.*--device=sim' doorbell run --log=info ./nvidia
  falls_back 'no code for the simulator' 'no code for AMD GPUs' doorbell run --device=sim ./nvidia
fi

if needs 'GCC for both vendors' doorbell cc --arch=gfx906,sm_80 gcc -O2 -fopenmp "$support/everywhere.c" -o both; then
  CUDA_VISIBLE_DEVICES=99 HSA_RUNTIME_LIB=/no/such/rocr.so expect 'each vendor has its reason, and the advice comes once' 0 \
    '^doorbell: [^\n]*\n(  [^\n]*(?<!sim.)\n){2}  With no GPU, simulate one[^\n]*\ndefault 0\n$' doorbell run ./both
  expect "on the simulator, NVIDIA's code is beside the point" 0 '^doorbell: [^\n]*\n  the code is for gfx906[^\n]*\ndefault 0\n$' \
    doorbell run --device=sim:gfx900 ./both
fi

# GCC 12 does not compile the clause, and Clang's programs keep the device, as under LLVM's runtime.
if needs 'Clang for gfx906' doorbell cc --arch=gfx906 clang-19 -O2 -fopenmp "$support/shared-memory.c" -o shared; then
  expect 'an unmet requires' 134 'requires unified shared memory.*will fault.*a host pointer' doorbell run --device=sim ./shared
  expect 'info sees it too' 0 'runs gfx906, but shares only managed and pinned memory' doorbell info --device=sim shared
fi
