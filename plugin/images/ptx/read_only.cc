#include "plugin/images/ptx/read_only.h"

#include <algorithm>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {
namespace {

/// The statements that use `name`, or what is computed from it by `operations`, in any other way.
std::vector<std::size_t> final_uses(const Body& body, const Flow& flow, std::string_view name,
                                    std::span<const std::string_view> operations) {
  std::vector<std::size_t> uses;
  Names seen{std::string(name)};
  for (std::vector<std::string_view> pending{name}; !pending.empty();) {
    const std::span<const std::size_t> readers = flow.readers(pending.back());
    pending.pop_back();
    for (const std::size_t reader : readers) {
      const Statement& use = body[reader];
      if (std::ranges::count(operations, use.operation()) == 0 || !is_register(use.operands.at(0)))
        uses.push_back(reader);
      else if (seen.insert(use.operands[0]).second)
        pending.emplace_back(use.operands[0]);
    }
  }
  return uses;
}

}  // namespace

std::uint32_t read_only_arguments(const Body& main) {
  static constexpr std::string_view copying[] = {"mov"};
  static constexpr std::string_view indexing[] = {"mov", "cvt", "add", "sub", "mad", "selp"};
  const auto parameter = std::ranges::find(main, "ld.param.u64", &Statement::name);
  if (parameter == main.end()) return 0;
  const Flow flow(main);
  const auto only_reads = [&](std::size_t use) {
    return main[use].operation() == "ld" || main[use].operation() == "setp";
  };

  std::uint32_t words = ~0U;
  for (const std::size_t use : final_uses(main, flow, parameter->operands[0], copying)) {
    const Statement& load = main[use];
    const std::int64_t offset =
        load.operation() == "ld" ? integer_of(Address(load.operands[1]).offset).value_or(-1) : -1;
    if (offset < 0) return 0;
    std::int64_t word = offset / 8;
    for (const std::string& element : elements_of(load.operands[0])) {
      if (word < 32 && !std::ranges::all_of(final_uses(main, flow, element, indexing), only_reads))
        words &= ~(1U << word);
      word += width_of(load.type()) / 64;
    }
  }
  return words;
}

}  // namespace doorbell::ptx
