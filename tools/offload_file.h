// The device code in a program or library, read from its file. Nothing of it is run.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "plugin/core/device_info.h"
#include "plugin/images/clang_code.h"
#include "plugin/images/ptx_needs.h"
#include "plugin/images/target_id.h"
#include "tools/files.h"

namespace doorbell::tools {

struct CodeObject {
  Compiler compiler;
  std::string target;
  std::string format;  ///< Such as "code object v4", "PTX 7.0" or "cubin".
  std::size_t bytes;
};

struct Verdict {
  bool runs;
  std::string detail;  ///< The target of the code object that the device gets, or else the reason and the fix.
};

class OffloadFile {
 public:
  /// Throws an Error that names the file, if it is not a linked program or library.
  explicit OffloadFile(std::string path);

  const std::string& path() const { return path_; }
  /// Empty for a file that does not offload.
  const std::vector<CodeObject>& code_objects() const { return code_objects_; }

  /// Only for a file that has code objects.
  Verdict verdict(const DeviceInfo& device) const;
  /// Whether it has code for such a GPU, given a driver that is new enough.
  bool covers(const std::string& target) const;

 private:
  void read_gcc_code(const ElfFile& host);
  void read_clang_code(const ElfFile& host);
  Verdict gcc_verdict(const DeviceInfo& device) const;

  std::string path_;
  MappedFile file_;
  std::vector<CodeObject> code_objects_;
  std::vector<TargetId> gcn_targets_;
  PtxNeeds ptx_needs_;
  std::vector<ClangCode> clang_codes_;
  unsigned requirements_ = 0;  ///< As GCC's mask.
  bool clang_shares_memory_ = false;
};

/// The shared libraries that the loader would load for it.
std::vector<std::string> libraries_of(const std::string& program);

}  // namespace doorbell::tools
