// Where this copy of Doorbell keeps its files. Everything is found from the command's own place, so a tree can be
// moved.
#pragma once

#include <string>

namespace doorbell::tools {

std::string command_path();

/// P/lib/doorbell, which holds the drop-in libraries.
std::string dropin_folder();

/// P/share/doorbell.
std::string data_folder();

}  // namespace doorbell::tools
