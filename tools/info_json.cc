#include <nlohmann/json.hpp>

#include "tools/info.h"

namespace doorbell::tools {
namespace {

using Json = nlohmann::ordered_json;

Json device_json(const DeviceInfo& device) {
  return {{"name", device.name},
          {"vendor", device.vendor},
          {"target", device.target},
          {"driver", device.driver},
          {"uid", device.uid},
          {"pci_address", device.pci_address},
          {"simulated", device.simulated},
          {"compute_units", device.compute_units},
          {"memory_bytes", device.memory_bytes},
          {"unified_shared_memory", device.reaches_pageable_memory}};
}

Json file_json(const OffloadFile& file, const Gpus& gpus) {
  Json json{{"path", file.path()}, {"code_objects", Json::array()}, {"devices", Json::array()}};
  for (const CodeObject& object : file.code_objects())
    json["code_objects"].push_back({{"target", object.target},
                                    {"format", object.format},
                                    {"compiler", name_of(object.compiler)},
                                    {"bytes", object.bytes}});
  for (const DeviceInfo& device : gpus.found) {
    const Verdict verdict = file.verdict(device);
    json["devices"].push_back({{"runs", verdict.runs}, {verdict.runs ? "code_object" : "reason", verdict.detail}});
  }
  return json;
}

}  // namespace

std::string as_json(const Survey& survey) {
  Json json{{"devices", Json::array()}, {"absences", survey.gpus.absences}, {"programs", Json::array()}};
  for (const DeviceInfo& device : survey.gpus.found) json["devices"].push_back(device_json(device));
  for (const Program& program : survey.programs) {
    Json files = Json::array();
    for (const auto& file : program.files) files.push_back(file_json(*file, survey.gpus));
    json["programs"].push_back({{"path", program.path}, {"files", files}});
  }
  // A path need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace doorbell::tools
