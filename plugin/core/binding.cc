#include "plugin/core/binding.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <sstream>

#include "plugin/core/log.h"

namespace doorbell {
namespace {

std::optional<std::uint64_t> local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK", "FLUX_TASK_LOCAL_ID"})
    if (const auto rank = environment_count(name)) return rank;
  // Slurm also calls a batch script or an interactive shell task 0, and they have yet to start the ranks.
  if (environment_count("SLURM_STEP_NUM_TASKS").value_or(0) > 1) return environment_count("SLURM_LOCALID");
  return std::nullopt;
}

std::vector<std::string> matching_paths(const char* pattern) {
  glob_t found{};
  glob(pattern, 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// A job's control group leaves every device node in view, and refuses to open those of other jobs.
bool can_open(const std::string& node) {
  const int descriptor = open(node.c_str(), O_RDWR | O_CLOEXEC);
  return descriptor >= 0 && close(descriptor) == 0;
}

bool is_usable_amd_gpu(const std::string& properties_path) {
  std::ifstream file(properties_path);
  std::map<std::string, std::uint64_t> properties;
  for (std::string name; file >> name;) file >> properties[name];
  return properties["simd_count"] != 0 && can_open(fmt::format("/dev/dri/renderD{}", properties["drm_render_minor"]));
}

std::size_t count_gpus(Architecture architecture, const Settings& settings) {
  if (architecture == Architecture::nvptx) return std::ranges::count_if(matching_paths("/dev/nvidia[0-9]*"), can_open);
  if (settings.device == DeviceChoice::sim) return std::max<std::size_t>(settings.simulated_targets.size(), 1);
  return std::ranges::count_if(matching_paths("/sys/class/kfd/kfd/topology/nodes/*/properties"), is_usable_amd_gpu);
}

std::vector<std::string> entries_of(const char* list) {
  std::vector<std::string> entries;
  std::istringstream text(list);
  for (std::string entry; std::getline(text >> std::ws, entry, ',') && !entry.starts_with('-');)
    entries.push_back(entry);
  return entries;
}

/// HIP has a list of its own, of places in ROCr's.
std::vector<std::string> also_visible_to_hip(const std::vector<std::string>& gpus) {
  const char* const list = std::getenv("HIP_VISIBLE_DEVICES");
  if (!list) return gpus;
  std::vector<std::string> both;
  for (const std::string& entry : entries_of(list)) {
    if (entry.starts_with("GPU-"))
      both.push_back(entry);
    else if (const std::size_t place = std::strtoul(entry.c_str(), nullptr, 10); place < gpus.size())
      both.push_back(gpus[place]);
  }
  return both;
}

}  // namespace

const char* visibility_variable(Architecture architecture) {
  return architecture == Architecture::nvptx ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES";
}

std::vector<std::string> visible_gpus(Architecture architecture, const Settings& settings) {
  if (const char* const list = std::getenv(visibility_variable(architecture))) return entries_of(list);
  std::vector<std::string> numbers(count_gpus(architecture, settings));
  for (std::size_t number = 0; number < numbers.size(); ++number) numbers[number] = std::to_string(number);
  return numbers;
}

void bind_to_rank(const Settings& settings) {
  if (!settings.bind_to_rank) return;
  static std::once_flag once;
  std::call_once(once, [&] {
    const std::optional<std::uint64_t> rank = local_rank();
    if (!rank) return log(LogLevel::info, "no launcher has given this process a local rank, so it is not bound");

    for (const Architecture architecture : {Architecture::nvptx, Architecture::amdgcn}) {
      std::vector<std::string> gpus = visible_gpus(architecture, settings);
      if (architecture == Architecture::amdgcn) gpus = also_visible_to_hip(gpus);
      if (gpus.empty()) continue;
      const std::string& own = gpus[*rank % gpus.size()];
      setenv(visibility_variable(architecture), own.c_str(), 1);
      // Without a list of its own, HIP would read CUDA's.
      if (architecture == Architecture::amdgcn) setenv("HIP_VISIBLE_DEVICES", "0", 1);
      log(LogLevel::info, "local rank {} takes {}={}", *rank, visibility_variable(architecture), own);
    }
    unsetenv("DOORBELL_BIND");
  });
}

}  // namespace doorbell
