// The kernels that the back end's tests launch, compiled for the simulated GPU as code object v5.
#define KERNEL extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) void

extern "C" {
__attribute__((visibility("protected"))) int numbers[3] = {4, 5, 6};
}

/// `word = word * 10 + digit`, so that a word records the order of the kernels that touched it.
KERNEL append_digit(unsigned long* word, unsigned long digit) { *word = *word * 10 + digit; }

KERNEL wait_for_gate(const int* gate) {
  while (__atomic_load_n(gate, __ATOMIC_ACQUIRE) == 0) __builtin_amdgcn_s_sleep(64);
}

KERNEL copy_hidden_arguments(unsigned* to) {
  const auto* hidden = (const __attribute__((address_space(4))) unsigned*)__builtin_amdgcn_implicitarg_ptr();
  for (int index = 0; index < 32; ++index) to[index] = hidden[index];
}

KERNEL trap() { __builtin_trap(); }
