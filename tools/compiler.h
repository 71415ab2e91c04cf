// What each compiler must be told to offload to a list of targets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/process.h"

namespace doorbell::tools {

/// A compiler driver, known by asking it, so that wrappers such as mpicc and ccache work too.
class Compiler {
 public:
  /// `command` is the driver, after any launcher. Throws if it is neither GCC nor Clang.
  explicit Compiler(CommandLine command);

  const CommandLine& command() const { return command_; }
  bool is_clang() const { return is_clang_; }

  /// GCC takes one AMD target at a time, and Clang any number. Throws if the compiler cannot build for one of them.
  CommandLine offload_flags(const std::vector<std::string>& targets, bool links) const;

 private:
  CommandLine gcc_flags(const std::vector<std::string>& targets, bool links) const;
  CommandLine clang_flags(const std::vector<std::string>& targets, bool links) const;
  CommandLine clang_amd_libraries(const std::vector<std::string>& targets, bool links) const;
  Outcome ask(const CommandLine& arguments) const;
  /// The path of a file on the compiler's own library path.
  std::optional<std::string> find_file(const std::string& name) const;

  CommandLine command_;
  bool is_clang_ = false;
  bool is_fortran_ = false;
  unsigned version_ = 0;
};

inline bool is_amd_target(const std::string& target) { return target.starts_with("gfx"); }
inline bool is_nvidia_target(const std::string& target) { return target.starts_with("sm_"); }

}  // namespace doorbell::tools
