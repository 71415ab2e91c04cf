#include "plugin/images/ptx/trunk_calls.h"

#include <algorithm>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {
namespace {

struct Lowering {
  enum class Form {
    /// The same call, less any arguments.
    renamed,
    /// Stores a count and an index, as two `int`s at its first argument.
    pair,
    /// Says whether its argument is the index.
    comparison,
  };

  std::string_view name;
  Form form;
  std::string_view earlier;
  std::string_view count = earlier;
};

constexpr Lowering lowerings[] = {
    {"GOMP_barrier_ext", Lowering::Form::renamed, "GOMP_barrier"},
    {"GOMP_reduction_start", Lowering::Form::renamed, "GOMP_atomic_start"},
    {"GOMP_reduction_end", Lowering::Form::renamed, "GOMP_atomic_end"},
    {"GOMP_loop_static_worksharing", Lowering::Form::pair, "omp_get_thread_num", "omp_get_num_threads"},
    {"GOMP_distribute_static_worksharing", Lowering::Form::pair, "omp_get_team_num", "omp_get_num_teams"},
    {"GOMP_has_masked_thread_num", Lowering::Form::comparison, "omp_get_thread_num"},
};

const Lowering* lowering_of(const Statement& statement) {
  const auto* const found =
      std::ranges::find_if(lowerings, [&](const Lowering& each) { return statement.calls(each.name); });
  return found != std::end(lowerings) && statement.guard.empty() ? found : nullptr;
}

/// Where in the frame a register points.
std::optional<long> frame_offset(const Flow& flow, std::string_view name) {
  if (name == "%frame") return 0;
  const Statement* const writer = flow.only_writer(name);
  if (writer == nullptr || writer->operands.size() < 2 || writer->operands[1] != "%frame") return std::nullopt;
  if (writer->name == "mov.u64") return 0;
  if (writer->name != "add.u64" || is_register(writer->operands.at(2))) return std::nullopt;
  return std::strtol(writer->operands[2].c_str(), nullptr, 0);
}

bool loads_word_at(const Statement& statement, long offset) {
  if ((statement.name != "ld.u32" && statement.name != "ld.s32") || !statement.guard.empty()) return false;
  const Address address(statement.operands.at(1));
  return address.base == "%frame" && std::strtol(address.offset.c_str(), nullptr, 0) == offset;
}

class Lowerer {
 public:
  Lowerer(Program& program, Body& body) : program_(program), body_(body) {}

  void run() {
    const Flow flow(body_);
    for (std::size_t index = 0; index < body_.size(); ++index) {
      const Lowering* const lowering = lowering_of(body_[index]);
      if (lowering == nullptr || !is_linked(lowering->earlier) || !is_linked(lowering->count)) continue;
      switch (lowering->form) {
        case Lowering::Form::renamed: edits_.replace(index, {make_call(program_.at(lowering->earlier), {""})}); break;
        case Lowering::Form::pair: lower_pair(flow, index, *lowering); break;
        case Lowering::Form::comparison: lower_comparison(index, *lowering); break;
      }
    }
    edits_.apply(body_);
    body_.insert(body_.begin(), declarations_.begin(), declarations_.end());
    drop_unused_frame();
  }

 private:
  bool is_linked(std::string_view name) {
    const Definition* const function = program_.find(name);
    return function != nullptr && function->linkage != Definition::Linkage::external;
  }

  /// Appends a call, and returns the register that has its answer.
  std::string ask(std::string_view function, std::size_t index, Body& code) {
    std::string answer = fmt::format("%{}{}", function, index);
    append(declarations_, statements(".reg .u32 {};", answer));
    code.push_back(make_call(program_.at(function), {answer}));
    return answer;
  }

  void lower_comparison(std::size_t index, const Lowering& lowering) {
    const std::vector<std::string>& operands = body_[index].operands;
    Body code;
    const std::string number = ask(lowering.earlier, index, code);
    if (!operands.at(0).empty())
      append(code, statements("{{ .reg .pred %is; setp.eq.u32 %is,{},{}; selp.u32 {},1,0,%is; }}", number,
                              operands.at(1), operands[0]));
    edits_.replace(index, std::move(code));
  }

  /// The pair is a temporary of the compiler's. Optimised code reads it at once and never again, so it needs no memory.
  void lower_pair(const Flow& flow, std::size_t index, const Lowering& lowering) {
    const std::string& pair = body_[index].operands.at(1);
    Body code;
    const std::string count = ask(lowering.count, index, code);
    const std::string number = ask(lowering.earlier, index, code);
    const std::optional<long> offset = frame_offset(flow, pair);
    const std::size_t first = index + 2;  // Past the brace that closes the call.
    if (offset && first + 1 < body_.size() && body_[index + 1].kind == Statement::Kind::close &&
        loads_word_at(body_[first], *offset) && loads_word_at(body_[first + 1], *offset + 4)) {
      take_from(count, first);
      take_from(number, first + 1);
    } else {
      append(code, statements("st.u32 [{0}],{1}; st.u32 [{0}+4],{2};", pair, count, number));
    }
    edits_.replace(index, std::move(code));
  }

  /// A load may widen its value, which is never negative.
  void take_from(const std::string& answer, std::size_t load) {
    const std::string& to = body_[load].operands[0];
    const std::string wide = fmt::format(".reg .u64 {}", to);
    const bool widens = std::ranges::any_of(
        body_, [&](const Statement& each) { return each.kind == Statement::Kind::directive && each.name == wide; });
    edits_.replace(load, statements("{} {},{};", widens ? "cvt.s64.s32" : "mov.u32", to, answer));
  }

  /// A function with no frame may make atomic updates from every lane.
  void drop_unused_frame() {
    const Flow flow(body_);
    const auto is_prologue = [&](std::size_t reader) {
      return body_[reader].name == "sub.u64" && body_[reader].operands[0] == "%stack";
    };
    if (flow.writers("%frame").size() != 1 || !std::ranges::all_of(flow.readers("%frame"), is_prologue)) return;
    Statement& reservation = body_[flow.writers("%frame").front()];
    if (reservation.name == "sub.u64")
      reservation = statements("sub.u64 %frame,{},0;", reservation.operands.at(1)).front();
  }

  Program& program_;
  Body& body_;
  Edits edits_;
  Body declarations_;
};

}  // namespace

void lower_trunk_calls(Program& program, Definition& function) {
  if (std::ranges::any_of(function.body, lowering_of)) Lowerer(program, function.body).run();
}

}  // namespace doorbell::ptx
