// Lists as they are typed on a command line or kept in a variable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace doorbell::tools {

/// The non-empty pieces between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// With a backslash before each of the `special` characters.
std::string backslashed(std::string_view text, std::string_view special);

/// An environment variable's value; empty if it is not set.
std::string variable(const char* name);

}  // namespace doorbell::tools
