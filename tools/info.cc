#include "tools/info.h"

#include <algorithm>
#include <utility>

#include "plugin/core/log.h"
#include "plugin/platforms.h"
#include "tools/process.h"
#include "tools/targets.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

bool has_code_for(const std::vector<Program>& programs, std::string_view target) {
  return std::ranges::any_of(programs, [&](const Program& program) {
    return std::ranges::any_of(program.files, [&](const auto& file) { return file->covers(std::string(target)); });
  });
}

bool offloads(const Program& program, const Gpus& gpus) {
  return std::ranges::any_of(gpus.found, [&](const DeviceInfo& device) { return program.runs_on(device); });
}

void print_devices(const Gpus& gpus) {
  for (std::size_t number = 0; number < gpus.found.size(); ++number)
    fmt::print("Device {}: {}\n", number, describe(gpus.found[number]));
  for (const std::string& absence : gpus.absences) fmt::print("{}\n", absence);
}

void print_program(const Program& program, const Gpus& gpus) {
  if (program.files.empty())
    return fmt::print(
        "\n{} has no device code. It needs a target region, -fopenmp, dynamic linking, and the flags that `doorbell "
        "cc` "
        "adds.\n",
        program.path);

  for (const auto& file : program.files) {
    fmt::print("\n{}\n", file->path());
    for (const CodeObject& object : file->code_objects())
      fmt::print("  {}: {} from {}, {} KiB\n", object.target, object.format, name_of(object.compiler),
                 (object.bytes + 1023) / 1024);
    for (std::size_t number = 0; number < gpus.found.size(); ++number) {
      const Verdict verdict = file->verdict(gpus.found[number]);
      fmt::print("  Device {} {} {}\n", number, verdict.runs ? "runs" : "cannot run it:", verdict.detail);
    }
  }
  if (!offloads(program, gpus)) fmt::print("\n{} would run on the host.\n", program.path);
}

}  // namespace

bool Program::runs_on(const DeviceInfo& device) const {
  return !files.empty() && std::ranges::all_of(files, [&](const auto& file) { return file->verdict(device).runs; });
}

std::vector<Program> read_programs(const std::vector<std::string>& paths) {
  std::vector<Program> programs;
  for (const std::string& typed : paths) {
    Program& program = programs.emplace_back(Program{find_program(typed), {}});
    program.files.push_back(std::make_unique<OffloadFile>(program.path));
    for (const std::string& library : libraries_of(program.path))
      program.files.push_back(std::make_unique<OffloadFile>(library));
    std::erase_if(program.files, [](const auto& file) { return file->code_objects().empty(); });
  }
  return programs;
}

std::string first_amd_target(const std::vector<Program>& programs) {
  for (const Program& program : programs)
    for (const auto& file : program.files)
      for (const CodeObject& object : file->code_objects())
        if (is_amd_target(object.target)) return TargetId::parse(object.target).processor;
  return "";
}

int print_info(std::vector<Program> programs, bool json) {
  Survey survey{find_gpus(), std::move(programs)};
  if (has_code_for(survey.programs, host_target))
    for (const Device* device : platform(Architecture::host).devices) survey.gpus.found.push_back(device->info());

  if (json) {
    fmt::print("{}\n", as_json(survey));
  } else {
    print_devices(survey.gpus);
    for (const Program& program : survey.programs) print_program(program, survey.gpus);
  }
  return std::ranges::all_of(survey.programs, [&](const Program& program) { return offloads(program, survey.gpus); })
             ? 0
             : 1;
}

int require_targets(const std::vector<std::string>& targets, const std::vector<std::string>& paths) {
  int status = 0;
  for (const std::string& path : paths) {
    const OffloadFile file(path);
    std::vector<std::string> lacking = targets;
    std::erase_if(lacking, [&](const std::string& target) { return file.covers(target); });
    if (lacking.empty()) continue;

    std::vector<std::string> present(file.code_objects().size());
    std::ranges::transform(file.code_objects(), present.begin(), &CodeObject::target);
    print_message(fmt::format("{} has no code for {}; it has {}", path, join(lacking, ", "),
                              present.empty() ? "no device code" : join(present, ", ")));
    status = 1;
  }
  return status;
}

}  // namespace doorbell::tools
