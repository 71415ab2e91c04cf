#include "plugin/images/ptx/write_backs.h"

#include <algorithm>

#include "plugin/images/ptx/needs.h"

namespace doorbell::ptx {
namespace {

using Offsets = std::vector<std::pair<std::int64_t, std::int64_t>>;  ///< Each from one, up to another.

std::int64_t bytes_of(const Statement& access) {
  return (access.name.find(".v2") != std::string::npos ? 2 : 1) * width_of(access.type()) / 8;
}

/// What the body may write of the data that it is given. Nothing if that cannot be told.
std::optional<Offsets> written_data(const Body& body) {
  const Flow flow(body);
  const auto parameter = std::ranges::find(body, "ld.param.u64", &Statement::name);
  if (parameter == body.end()) return std::nullopt;
  Offsets written;
  for (std::vector<std::string_view> pending{parameter->operands[0]}; !pending.empty();) {
    const std::string_view data = pending.back();
    pending.pop_back();
    if (flow.only_writer(data) == nullptr) return std::nullopt;
    for (const std::size_t reader : flow.readers(data)) {
      const Statement& use = body[reader];
      const std::string_view op = use.operation();
      if (op == "ld") continue;
      if (op == "mov" && use.operands[0] != "%merged_at") {
        pending.emplace_back(use.operands[0]);
        continue;
      }
      // A merge is given its address in two steps. Only a scalar that is reduced has its address taken.
      const Statement& offset_in = op == "mov" ? body.at(reader + 1) : use;
      const bool stores = op == "st" && use.operands[1] != data;
      if (!stores && offset_in.operation() != "add") return std::nullopt;
      const std::optional<std::int64_t> offset =
          integer_of(stores ? Address(use.operands[0]).offset : offset_in.operands[2]);
      if (!offset) return std::nullopt;
      written.emplace_back(*offset, *offset + (stores ? bytes_of(use) : 16));
    }
  }
  return written;
}

}  // namespace

void drop_idle_write_backs(Body& main, const Body& body) {
  const std::optional<Offsets> written = written_data(body);
  const std::size_t fork = std::ranges::find_if(main, starts_parallel) - main.begin();
  if (!written || fork == main.size() || main[fork].operands.at(2) != "%frame") return;
  const Flow flow(main);
  Edits edits;
  for (std::size_t index = fork + 1; index < main.size() && main[index].kind != Statement::Kind::label; ++index) {
    // What follows a branch may be the program's own code.
    if (main[index].operation() == "bra") break;
    if (main[index].operation() != "st") continue;
    const std::optional<std::size_t> source = flow.nearest_writer(main[index].operands[1], index);
    if (!source || *source < fork || main[*source].operation() != "ld") continue;
    const Address field(main[*source].operands[1]);
    const std::int64_t start = integer_of(field.offset).value_or(-1);
    const auto overlaps = [&](const auto& range) {
      return range.first < start + bytes_of(main[*source]) && start < range.second;
    };
    if (field.base == "%frame" && start >= 0 && std::ranges::none_of(*written, overlaps)) edits.remove(index);
  }
  edits.apply(main);
}

}  // namespace doorbell::ptx
