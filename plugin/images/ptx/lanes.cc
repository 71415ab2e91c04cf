#include "plugin/images/ptx/lanes.h"

#include <algorithm>

#include "plugin/core/memory.h"
#include "plugin/images/ptx/collapse.h"
#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/needs.h"
#include "plugin/images/ptx/peephole.h"
#include "plugin/images/ptx/schedule.h"
#include "plugin/images/ptx/streams.h"

namespace doorbell::ptx {
namespace {

bool has_effect(const Statement& statement) {
  const std::string_view op = statement.operation();
  const bool stores =
      op == "st" && !statement.name.starts_with("st.shared") && Address(statement.operands.at(0)).base != "%frame";
  return statement.kind == Statement::Kind::call || stores || op == "atom" || op == "red" || op == "membar" ||
         op == "fence";
}

class Spreader {
 public:
  Spreader(Program& program, Body& body, const Flow& flow, const StaticSchedule& schedule)
      : program_(program), body_(body), flow_(flow), schedule_(schedule) {}

  void rewrite(bool may_spread) {
    // A copy, since it is still needed once the body has been edited.
    const std::string bits(bits_of(body_[schedule_.divide].type()));
    head_ = statements(
        ".reg .u{} %lane_thread, %lane_threads, %lane_stride, %lane_left; .reg .u32 %lane_count, %lane_word;"
        ".reg .pred %lane_free, %lane_spread, %lane_test;",
        bits);
    head_.push_back(call("doorbell_lane_number", {"%lane_word"}));
    append(head_, statements("cvt.u{}.u32 %lane_thread,%lane_word;", bits));
    head_.push_back(call("doorbell_lane_count", {"%lane_count"}));
    head_.push_back(call("doorbell_lane_count_is_fixed", {"%lane_word"}));
    append(head_, statements("cvt.u{0}.u32 %lane_threads,%lane_count; setp.{1}.u32 %lane_free,%lane_word,0;", bits,
                             may_spread && starts_cheaply() && ends_cheaply() ? "eq" : "lt"));
    tail_ = statements(
        "}} $lane_next: cvt.u{0}.u32 %lane_stride,%lane_count; sub.u{0} %lane_left,%lane_threads,%lane_thread;"
        "add.u{0} %lane_thread,%lane_thread,%lane_stride; setp.gt.u{0} %lane_test,%lane_left,%lane_stride;"
        "@%lane_test bra $lane_top; $lane_done: bar.warp.sync 0xffffffff;",
        bits);

    replace_schedule();
    keep_share_loops_rolled();
    prefetch_next_round(bits);
    for (std::size_t index = 0; index < body_.size(); ++index) {
      const Statement& statement = body_[index];
      if (is_merge(statement) && is_last_effect(index)) defer_merge(index);
      if (statement.operation() == "ret")
        edits_.replace(index,
                       {{.kind = statement.kind, .guard = statement.guard, .name = "bra", .operands = {"$lane_next"}}});
    }
    edits_.apply(body_);

    append(head_, statements("setp.ge.u{} %lane_test,%lane_thread,%lane_threads; @%lane_test bra $lane_done;"
                             "$lane_top: .pragma \"nounroll\"; {{",
                             bits));
    append(head_, std::move(body_));
    append(head_, std::move(tail_));
    append(head_, statements("ret;"));
    body_ = std::move(head_);
  }

 private:
  Statement call(std::string_view function, std::vector<std::string> operands) {
    return make_call(program_.at(function), std::move(operands));
  }

  /// What a thread does before its loop would be done once per iteration.
  bool starts_cheaply() const {
    const std::vector<bool> earlier = flow_.before(schedule_.divide);
    for (std::size_t index = 0; index < body_.size(); ++index) {
      if (!earlier[index] || index == schedule_.count_call || index == schedule_.index_call) continue;
      if (has_effect(body_[index]) || (body_[index].kind == Statement::Kind::label && flow_.in_loop(index)))
        return false;
    }
    return true;
  }

  /// Likewise what it does afterwards. That is little if there is a way past the loop with no other loop and no call.
  bool ends_cheaply() const {
    const std::vector<bool> reached = flow_.after(schedule_.divide, [&](const Statement& each) {
      return each.kind == Statement::Kind::label ? flow_.in_loop(flow_.label(each.name))
                                                 : each.kind == Statement::Kind::call && !is_merge(each);
    });
    for (std::size_t index = 0; index < body_.size(); ++index)
      if (reached[index] && body_[index].operation() == "ret") return true;
    return false;
  }

  // With as many threads as iterations the quotient is 1 and the remainder 0, so this is GCC's own schedule still.
  void replace_schedule() {
    edits_.replace(schedule_.count_call,
                   statements("mov.u32 {},%lane_count;", body_[schedule_.count_call].operands[0]));
    const auto take_thread = [&](std::size_t index, std::string_view bits) {
      edits_.replace(index, statements("cvt.u{}.u{} {},%lane_thread;", bits, bits_of(body_[schedule_.divide].type()),
                                       body_[index].operands[0]));
    };
    take_thread(schedule_.index_call, "32");
    // An index from `int` would be too narrow.
    for (const std::size_t copy : schedule_.index_copies)
      if (body_[copy].name.starts_with("cvt.s64") || body_[copy].name.starts_with("cvt.u64")) take_thread(copy, "64");

    const Statement& divide = body_[schedule_.divide];
    const Statement& remainder = body_[schedule_.remainder];
    Body replacement = statements(
        "setp.ge.and.{0} %lane_spread,{1},{2},%lane_free; @!%lane_spread bra $lane_divide;"
        "mov.u{3} %lane_threads,{1}; mov.{0} {4},1; mov.{0} {5},0; bra $lane_divided; $lane_divide:",
        divide.type(), divide.operands[1], divide.operands[2], bits_of(divide.type()), divide.operands[0],
        remainder.operands[0]);
    append(replacement, {divide, remainder, {.kind = Statement::Kind::label, .name = "$lane_divided"}});
    edits_.replace(schedule_.divide, std::move(replacement));
    edits_.remove(schedule_.remainder);
  }

  /// A lane has one iteration's loads in flight, too few to keep the memory busy, so it asks for its next one's as
  /// well.
  void prefetch_next_round(std::string_view bits) {
    constexpr std::size_t max_streams = 8;
    std::vector<StreamingLoad> loads = find_streaming_loads(body_, flow_, schedule_.divide);
    if (loads.size() > max_streams) return;
    for (const auto [index, bytes] : loads) {
      const Address address(body_[index].operands[1]);
      Body replacement = statements(
          "{{ .reg .u64 %ahead; .reg .u{0} %stride, %left; .reg .pred %goes_on; cvt.u{0}.u32 %stride,%lane_count;"
          "sub.u{0} %left,%lane_threads,%lane_thread; setp.gt.u{0} %goes_on,%left,%stride;"
          "mad.wide.u32 %ahead,%lane_count,{1},{2}; @%goes_on prefetch.L2 [%ahead+{3}]; }}",
          bits, bytes, address.base, address.offset);
      replacement.push_back(body_[index]);
      edits_.replace(index, std::move(replacement));
    }
  }

  /// A loop whose length follows from the share alone will run once.
  void keep_share_loops_rolled() {
    std::vector<bool> depends(body_.size());
    for (std::vector<std::size_t> pending{schedule_.divide}; !pending.empty();) {
      const Statement& source = body_[pending.back()];
      pending.pop_back();
      for (const std::size_t reader : flow_.readers(source.operands[0])) {
        const Statement& use = body_[reader];
        if (depends[reader] || use.operation() == "ld" || use.kind == Statement::Kind::call) continue;
        depends[reader] = true;
        if (use.has_result()) pending.push_back(reader);
        if (use.operation() != "bra") continue;
        if (const std::size_t label = flow_.label(use.operands.at(0)); label < reader && flow_.in_loop(label))
          edits_.replace(label, rolled(body_[label]));
      }
    }
  }

  /// Then nothing that the thread does later can tell when the merge happens.
  bool is_last_effect(std::size_t merge) const {
    const std::vector<bool> later = flow_.after(merge);
    for (std::size_t index = 0; index < body_.size(); ++index) {
      const Statement& statement = body_[index];
      if (!later[index] || (is_merge(statement) && index != merge)) continue;
      if (has_effect(statement) || (statement.operation() == "ld" && !is_incidental_load(body_, flow_, statement)))
        return false;
    }
    return true;
  }

  /// A lane combines its threads' values in a register, and the warp makes one update at the end.
  void defer_merge(std::size_t index) {
    const Statement& merge = body_[index];
    static_assert(warp_merge.size() == lane_merge.size());
    const std::string kind = merge.name.substr(warp_merge.size());
    const std::string operation = kind.substr(0, kind.find('_'));
    const std::string type = kind.substr(kind.find('_') + 1);
    const std::string at = fmt::format("%lane_at{}", index);
    const std::string total = fmt::format("%lane_total{}", index);

    append(head_,
           statements(".reg .u64 {0}; .reg .b{2} {1}; mov.u64 {0},0; mov.b{2} {1},0;", at, total, bits_of(type)));
    Body replacement = statements(
        "setp.ne.u64 %lane_test,{0},{2}; @%lane_test bra $lane_other{4}; {5}.{6} {1},{1},{3}; bra $lane_kept{4};"
        "$lane_other{4}: setp.eq.u64 %lane_test,{0},0; @%lane_test bra $lane_first{4};",
        at, total, merge.operands[1], merge.operands[2], index, operation, type);
    replacement.push_back(call(fmt::format("{}{}", lane_merge, kind), {"", at, total}));
    append(replacement, statements("$lane_first{4}: mov.u64 {0},{2}; mov.{5} {1},{3}; $lane_kept{4}:", at, total,
                                   merge.operands[1], merge.operands[2], index, type));
    edits_.replace(index, std::move(replacement));
    tail_.push_back(call(fmt::format("{}{}", gather_merge, kind), {"", at, total}));
  }

  Program& program_;
  Body& body_;
  const Flow& flow_;
  const StaticSchedule& schedule_;
  Edits edits_;
  Body head_;
  Body tail_;
};

}  // namespace

void make_function_per_lane(Definition& function) {
  const Frame frame = frame_of(function.body);
  const std::size_t bytes = round_up(frame.bytes, frame.alignment) + round_up(frame.outgoing_bytes, frame.alignment);
  Edits edits;
  for (std::size_t index = 0; index < function.body.size(); ++index) {
    const Statement& statement = function.body[index];
    const std::string_view op = statement.operation();
    // GCC's own use of shared memory is the soft stack's pointer and the flag that says "inside simd".
    if (statement.name == "ld.shared.u32") {
      edits.replace(index, statements("mov.u32 {},-1;", statement.operands.at(0)));
    } else if (statement.name == "ld.shared.u64") {
      edits.replace(index, bytes == 0 ? statements("mov.u64 {},0;", statement.operands.at(0))
                                      : statements("cvta.local.u64 {0},%lane_frame; add.u64 {0},{0},{1};",
                                                   statement.operands.at(0), bytes));
    } else if (statement.name.starts_with("st.shared") || ((op == "shfl" || op == "bar") && !statement.guard.empty())) {
      edits.remove(index);
    }
  }
  edits.apply(function.body);
  if (bytes != 0)
    function.body.insert(function.body.begin(),
                         statements(".local .align {} .b8 %lane_frame[{}];", frame.alignment, bytes).front());
}

bool spread_over_lanes(Program& program, Definition& body) {
  const bool leaves_at_once = skip_idle_rounds(body.body);
  const Flow flow(body.body);
  const std::optional<StaticSchedule> schedule =
      find_static_schedule(body.body, flow, "omp_get_num_threads", "omp_get_thread_num");
  if (!schedule || flow.in_loop(schedule->divide)) return false;
  Spreader(program, body.body, flow, *schedule).rewrite(leaves_at_once);
  return true;
}

}  // namespace doorbell::ptx
