// Kernels that move data on AMD GPUs. They share a queue with the program's kernels, so a region's transfers need no
// signal between engines, and one packet moves a whole list.
#include "plugin/device/amdgcn_copy.h"

#define KERNEL extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) void

namespace doorbell::amdgcn {
namespace {

using Quad = unsigned __attribute__((vector_size(16)));

template <class T>
using Global = T __attribute__((address_space(1)));

template <class T>
Global<T>& at(Word address) {
  return *reinterpret_cast<Global<T>*>(address);
}

Word lane() { return Word{__builtin_amdgcn_workgroup_id_x()} * copy_group_lanes + __builtin_amdgcn_workitem_id_x(); }

/// Stores `value_at(unit, offset)` over a range: by aligned Units, and by bytes at its two ends.
template <class Unit, class Source>
void store_range(Word address, Word bytes, Word groups, Source value_at) {
  const Word to_boundary = -address % sizeof(Unit);
  const Word head = to_boundary < bytes ? to_boundary : bytes;
  const Word tail = bytes - (bytes - head) % sizeof(Unit);
  if (lane() < head) at<char>(address + lane()) = value_at(char{}, lane());
#pragma nounroll
  for (Word offset = head + lane() * sizeof(Unit); offset < tail; offset += groups * copy_group_lanes * sizeof(Unit))
    at<Unit>(address + offset) = value_at(Unit{}, offset);
  if (const Word offset = tail + lane(); offset < bytes) at<char>(address + offset) = value_at(char{}, offset);
}

__attribute__((always_inline)) void copy(Word to, Word from, Word bytes, Word groups) {
  const auto source = [from]<class Unit>(Unit, Word offset) -> Unit { return at<Unit>(from + offset); };
  if ((to - from) % sizeof(Quad) == 0)
    store_range<Quad>(to, bytes, groups, source);
  else if ((to - from) % sizeof(unsigned) == 0)
    store_range<unsigned>(to, bytes, groups, source);
  else
    store_range<char>(to, bytes, groups, source);
}

}  // namespace

KERNEL doorbell_copy_list(CopyListArguments list) {
  const Global<Copy>& entry = at<Copy>(list.copies + __builtin_amdgcn_workgroup_id_y() * sizeof(Copy));
  copy(entry.to, entry.from, entry.bytes, list.groups);
}

KERNEL doorbell_copy_block(CopyBlockArguments block) {
  for (Word slice = __builtin_amdgcn_workgroup_id_z(); slice < block.slices; slice += block.slice_groups)
    for (Word row = __builtin_amdgcn_workgroup_id_y(); row < block.rows; row += block.row_groups)
      copy(block.first_row.to + slice * block.to_slice_pitch + row * block.to_row_pitch,
           block.first_row.from + slice * block.from_slice_pitch + row * block.from_row_pitch, block.first_row.bytes,
           block.groups);
}

KERNEL doorbell_fill(FillArguments fill) {
  const unsigned word = static_cast<unsigned>(fill.value) * 0x01010101U;
  store_range<Quad>(fill.address, fill.bytes, fill.groups,
                    [word]<class Unit>(Unit zero, Word) -> Unit { return zero | word; });
}

}  // namespace doorbell::amdgcn
