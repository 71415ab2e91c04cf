#include "simulator/driver/selection.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "simulator/code_object.h"
#include "simulator/host.h"

namespace doorbell::sim {
namespace {

constexpr std::string_view separators = ",; \t\r\n";
constexpr size_t most_gpus = 16;

std::string known_targets() {
  std::string names;
  for (const Target& target : targets()) names += fmt::format("{}{}", names.empty() ? "" : ", ", target.name);
  return names;
}

/// The target of the first of the program and its libraries that embeds a code object.
const Target& program_target() {
  for (const LoadedObject& object : loaded_objects()) {
    const std::vector<std::string_view> files = embedded_code_objects(object);
    for (const Target& target : targets())
      if (std::ranges::count(files, target.elf_machine, elf_machine)) return target;
    if (!files.empty())
      throw std::invalid_argument(
          fmt::format("the program's AMD target (ELF machine {:#x}) is not one of {}; build it with `doorbell cc "
                      "--arch={} -- COMPILER ...`",
                      elf_machine(files.front()), known_targets(), targets().front().name));
  }
  return targets().front();
}

/// ROCr has no call that lists its targets, and fails without a reason on any other. It does hold their names.
void require_rocr(const Target& target) {
  for (const LoadedObject& object : loaded_objects()) {
    const auto names_target = [&](std::string_view segment) {
      return memmem(segment.data(), segment.size(), target.name.data(), target.name.size()) != nullptr;
    };
    if (object.is_rocr() && target.rocr != targets().front().rocr &&
        std::ranges::none_of(object.segments, names_target))
      throw std::invalid_argument(
          fmt::format("{} needs ROCr {} or later; {} is older", target.name, target.rocr, object.path));
  }
}

}  // namespace

bool simulation_requested() {
  const std::string device = setting("DOORBELL_DEVICE");
  if (device == "auto") return access("/dev/kfd", F_OK) != 0 && access("/dev/nvidiactl", F_OK) != 0;
  return device.starts_with("sim");
}

std::vector<const Target*> parse_targets(std::string_view list) {
  std::vector<const Target*> chosen;
  for (size_t start; (start = list.find_first_not_of(separators)) != std::string_view::npos;) {
    list.remove_prefix(start);
    const std::string_view name = list.substr(0, list.find_first_of(separators));
    list.remove_prefix(name.size());
    if (name.starts_with("sm")) throw std::invalid_argument("only AMD GPUs are simulated: " + known_targets());
    if (name.find(':') != std::string_view::npos)
      throw std::invalid_argument("name the processor without its features; HSA_XNACK=1 turns xnack on");
    const Target* target = find_target(name);
    if (!target) throw std::invalid_argument(fmt::format("'{}' is not one of {}", name, known_targets()));
    chosen.push_back(target);
    if (chosen.size() > most_gpus) throw std::invalid_argument(fmt::format("there can be at most {} GPUs", most_gpus));
  }
  return chosen;
}

std::vector<const Target*> select_targets() {
  const std::string device = setting("DOORBELL_DEVICE");
  try {
    const size_t list = device.starts_with("sim") ? device.find_first_not_of(" \t:=", 3) : std::string::npos;
    std::vector<const Target*> chosen = parse_targets(list == std::string::npos ? "" : device.substr(list));
    if (chosen.empty()) chosen.push_back(&program_target());
    for (const Target*& target : chosen) {
      require_rocr(*target);
      if (!target->stand_in.empty()) target = find_target(target->stand_in);
    }
    return chosen;
  } catch (const std::invalid_argument& problem) {
    die(fmt::format("cannot simulate DOORBELL_DEVICE={}: {}", device, problem.what()));
  }
}

}  // namespace doorbell::sim
