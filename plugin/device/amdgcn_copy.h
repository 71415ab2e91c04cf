// The arguments of the kernels that move data on AMD GPUs, shared by the host and the device.
#pragma once

namespace doorbell::amdgcn {

/// The device's compiler has no standard library.
using Word = unsigned long;

inline constexpr unsigned copy_group_lanes = 256;

/// Laid out as doorbell::Transfer.
struct Copy {
  Word to;
  Word from;
  Word bytes;
};

/// Each kernel runs on `groups` groups along X, which share a range between them.
struct CopyListArguments {
  Word copies;  ///< An array of Copy, with a group along Y for each.
  Word groups;
};

struct CopyBlockArguments {
  Copy first_row;
  Word to_row_pitch;
  Word from_row_pitch;
  Word to_slice_pitch;
  Word from_slice_pitch;
  Word rows;
  Word slices;
  Word groups;
  Word row_groups;    ///< Along Y.
  Word slice_groups;  ///< Along Z.
};

struct FillArguments {
  Word address;
  Word bytes;
  Word value;
  Word groups;
};

}  // namespace doorbell::amdgcn
