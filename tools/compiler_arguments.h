// What a compiler's arguments ask for.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "tools/process.h"

namespace doorbell::tools {

class CompilerArguments {
 public:
  /// Reads any @FILE among them, as the compiler will.
  explicit CompilerArguments(const CommandLine& arguments);

  bool has(std::initializer_list<std::string_view> flags) const;
  /// Whether one of them links that library, as -lNAME or by its path.
  bool names_library(std::string_view name) const;
  /// Without one, they only ask a question, such as --version.
  bool has_input() const;
  bool links() const;
  /// What a link writes.
  std::string output() const;

 private:
  void add(const std::string& argument, unsigned depth);

  CommandLine words_;
};

}  // namespace doorbell::tools
