#include "tools/targets.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "plugin/core/error.h"
#include "plugin/images/bundle.h"
#include "plugin/images/target_id.h"
#include "tools/gpus.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

std::vector<std::string> native_targets() {
  const Gpus gpus = find_gpus();
  if (gpus.found.empty()) fail("there is no GPU here for `native` to mean:\n  {}", join(gpus.absences, "\n  "));
  std::vector<std::string> targets(gpus.found.size());
  std::ranges::transform(gpus.found, targets.begin(), processor_of);
  return targets;
}

std::string canonical_target(const std::string& word) {
  if (is_amd_target(word) || word == "fiji") return TargetId::parse(word).text();
  if (word.starts_with("sm")) {
    std::string target = "sm_" + word.substr(std::min(word.find_first_not_of("_-", 2), word.size()));
    if (compute_capability(target) != 0) return target;
  }
  if (word != host_target) fail("'{}' is not a target; targets look like gfx906, gfx90a:xnack- or sm_80", word);
  return word;
}

}  // namespace

std::vector<std::string> parse_targets(std::string_view list) {
  std::vector<std::string> targets;
  for (std::string word : split(list, ",; \t\r\n")) {
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    for (std::string& target : word == "native" ? native_targets() : std::vector{canonical_target(word)})
      if (std::ranges::count(targets, target) == 0) targets.push_back(std::move(target));
    if (targets.size() > max_bundled_objects) fail("a list holds at most {} targets", max_bundled_objects);
  }
  if (targets.empty()) fail("the list of targets is empty; write it like gfx906,gfx90a,sm_80");
  return targets;
}

std::vector<std::string> select(std::vector<std::string> targets, bool (*wanted)(const std::string&)) {
  std::erase_if(targets, [&](const std::string& target) { return !wanted(target); });
  return targets;
}

}  // namespace doorbell::tools
