#include "tools/text.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "plugin/core/error.h"

namespace doorbell::tools {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    pieces.emplace_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += pieces.back().size();
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

std::vector<std::string> parse_targets(std::string_view list) {
  std::vector<std::string> targets;
  for (std::string target : split(list, ",; \t")) {
    std::ranges::transform(target, target.begin(), [](unsigned char c) { return std::tolower(c); });
    if (std::ranges::find(targets, target) == targets.end()) targets.push_back(std::move(target));
  }
  if (targets.empty()) fail("the list of targets is empty; write it like gfx906,gfx90a,sm_80");
  return targets;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace doorbell::tools
