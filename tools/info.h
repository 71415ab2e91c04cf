// `doorbell info`: the devices, the device code in programs, and what runs where.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/gpus.h"
#include "tools/offload_file.h"

namespace doorbell::tools {

/// A program, and those of its libraries that offload.
struct Program {
  std::string path;
  std::vector<std::unique_ptr<OffloadFile>> files;

  /// Whether the device can run the code of every one of them.
  bool runs_on(const DeviceInfo& device) const;
};

struct Survey {
  Gpus gpus;
  std::vector<Program> programs;
};

/// Throws if a path is not a program or a library.
std::vector<Program> read_programs(const std::vector<std::string>& paths);

/// The first AMD target in any of them; empty if there is none.
std::string first_amd_target(const std::vector<Program>& programs);

/// Returns the command's status: 1 if one of the programs would not offload.
int print_info(std::vector<Program> programs, bool json);

/// Returns 1, having said what is lacking, unless each file has code for each target.
int require_targets(const std::vector<std::string>& targets, const std::vector<std::string>& paths);

std::string as_json(const Survey& survey);

inline const char* name_of(Compiler compiler) { return compiler == Compiler::gcc ? "GCC" : "Clang"; }

}  // namespace doorbell::tools
