#pragma once

namespace doorbell::amdgcn {

/// amdgcn_copy.cc, compiled for one target. The bytes lack ELF's magic number, so that a search of the process for the
/// program's code objects passes them by.
struct EmbeddedCode {
  const char* target;
  const char* begin;
  const char* end;
};

}  // namespace doorbell::amdgcn

/// Up to an entry with a null target.
extern "C" __attribute__((visibility("hidden"))) const doorbell::amdgcn::EmbeddedCode doorbell_amdgcn_copy_code[];
