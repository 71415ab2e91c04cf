// What each compiler must be told to offload to a list of targets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/compiler_arguments.h"
#include "tools/process.h"

namespace doorbell::tools {

/// A compiler driver, known by asking it, so that wrappers such as mpicc and ccache work too.
class Toolchain {
 public:
  /// `command` is the driver, after any launcher. Throws if it is neither GCC nor Clang.
  explicit Toolchain(CommandLine command);

  const CommandLine& command() const { return command_; }
  bool is_clang() const { return is_clang_; }

  /// The targets to build, in order to cover those asked for. Throws if one is not for this compiler.
  std::vector<std::string> settle(const std::vector<std::string>& asked) const;
  /// GCC takes the first AMD target alone, and Clang all of them. Throws if an offload compiler is missing.
  CommandLine offload_flags(const std::vector<std::string>& targets, const CompilerArguments& arguments) const;
  /// Debian's names for the parts of Clang's offloading that the driver does not find by itself. Flags may supply them,
  /// so this only explains a failure.
  std::vector<std::string> missing_packages() const;

 private:
  CommandLine gcc_flags(const std::vector<std::string>& targets, bool links, bool fortran) const;
  CommandLine clang_flags(const std::vector<std::string>& targets, bool links) const;
  CommandLine clang_amd_libraries(const std::vector<std::string>& targets, bool links) const;
  std::string gcc_target_for(const std::string& target) const;
  Outcome ask(const CommandLine& arguments) const;
  std::string clang_resources() const;
  bool has_helper(const std::string& name) const;
  /// The path of a file on the compiler's own library path.
  std::optional<std::string> find_file(const std::string& name) const;

  CommandLine command_;
  bool is_clang_ = false;
  bool is_fortran_ = false;
  unsigned version_ = 0;
};

}  // namespace doorbell::tools
