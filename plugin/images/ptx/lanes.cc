#include "plugin/images/ptx/lanes.h"

#include <algorithm>

#include "plugin/device/protocol.h"
#include "plugin/images/ptx/collapse.h"
#include "plugin/images/ptx/deferred_merges.h"
#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/peephole.h"
#include "plugin/images/ptx/schedule.h"
#include "plugin/images/ptx/streams.h"
#include "plugin/images/ptx/visibility.h"

namespace doorbell::ptx {
namespace {

class Spreader {
 public:
  Spreader(Program& program, Body& body, const Flow& flow, const StaticSchedule& schedule)
      : program_(program), body_(body), flow_(flow), schedule_(schedule) {}

  void rewrite(bool may_spread) {
    // A copy, since it is still needed once the body has been edited.
    const std::string bits(bits_of(body_[schedule_.divide].type()));
    head_ = statements(
        ".reg .u{} %lane_thread, %lane_threads, %lane_stride, %lane_left; .reg .u32 %lane_count, %lane_word;"
        ".reg .pred %lane_free, %lane_spread, %lane_more, %lane_test;",
        bits);
    head_.push_back(call("doorbell_lane_number", {"%lane_word"}));
    append(head_, statements("cvt.u{}.u32 %lane_thread,%lane_word;", bits));
    head_.push_back(call("doorbell_lane_count", {"%lane_count"}));
    head_.push_back(call("doorbell_lanes_asked_for", {"%lane_word"}));
    // GCC's own runtime never gives more threads than a warp has lanes, so no program relies on what a larger number
    // of them does with their private variables. It may still add them up.
    const std::uint32_t fixed_up_to = counts_members(body_, flow_) ? UINT32_MAX : device::warp_lanes;
    append(head_, statements("cvt.u{}.u32 %lane_threads,%lane_count; sub.u32 %lane_word,%lane_word,1;"
                             "setp.ge.u32 %lane_free,%lane_word,{};",
                             bits, fixed_up_to));
    if (!may_spread || !starts_cheaply() || !ends_cheaply()) append(head_, statements("mov.pred %lane_free,0;"));
    append(head_, statements("cvt.u{}.u32 %lane_stride,%lane_count;", bits));
    tail_ = statements(
        "}} $lane_next: add.u{} %lane_thread,%lane_thread,%lane_stride; @%lane_more bra $lane_top;"
        "$lane_done: bar.warp.sync 0xffffffff;",
        bits);

    replace_schedule();
    keep_share_loops_rolled();
    prefetch_next_round();
    DeferredMerges merges(program_, body_, flow_, edits_, gather_merge);
    append(head_, std::move(merges.head));
    append(tail_, std::move(merges.tail));
    return_to("$lane_next", body_, edits_);
    edits_.apply(body_);

    append(head_, statements("setp.ge.u{} %lane_test,%lane_thread,%lane_threads; @%lane_test bra $lane_done;"
                             "$lane_top: .pragma \"nounroll\"; mov.pred %lane_more,0; {{",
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

  /// Likewise what it does afterwards.
  bool ends_cheaply() const { return flow_.has_short_cut(schedule_.divide, is_slight, is_return); }

  // With as many threads as iterations the quotient is 1 and the remainder 0, so this is GCC's own schedule still.
  void replace_schedule() {
    edits_.replace(schedule_.count_call,
                   statements("mov.u32 {},%lane_count;", body_[schedule_.count_call].operands[0]));
    take_index_from("%lane_thread", body_, schedule_, edits_);

    const Statement& divide = body_[schedule_.divide];
    const Statement& remainder = body_[schedule_.remainder];
    Body replacement = statements(
        "setp.ge.and.{0} %lane_spread,{1},{2},%lane_free; @!%lane_spread bra $lane_divide;"
        "mov.u{3} %lane_threads,{1}; mov.{0} {4},1; mov.{0} {5},0; bra $lane_divided; $lane_divide:",
        divide.type(), divide.operands[1], divide.operands[2], bits_of(divide.type()), divide.operands[0],
        remainder.operands[0]);
    append(replacement, {divide, remainder});
    append(replacement, statements("$lane_divided: sub.u{0} %lane_left,%lane_threads,%lane_thread;"
                                   "setp.gt.u{0} %lane_more,%lane_left,%lane_stride;",
                                   bits_of(divide.type())));
    edits_.replace(schedule_.divide, std::move(replacement));
    edits_.remove(schedule_.remainder);
  }

  /// A share begins at the quotient times the thread's number.
  void prefetch_next_round() {
    std::vector<std::string_view> starts;
    for (const std::size_t reader : flow_.readers(body_[schedule_.divide].operands[0]))
      if (body_[reader].operation() == "mad" || body_[reader].operation() == "mul")
        starts.emplace_back(body_[reader].operands[0]);
    prefetch_streams(body_, flow_, starts, "%lane_count", "%lane_more", edits_);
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

  Program& program_;
  Body& body_;
  const Flow& flow_;
  const StaticSchedule& schedule_;
  Edits edits_;
  Body head_;
  Body tail_;
};

}  // namespace

bool spread_over_lanes(Program& program, Definition& body) {
  const bool leaves_at_once = skip_idle_rounds(body.body);
  const Flow flow(body.body);
  const std::optional<StaticSchedule> schedule = find_static_schedule(body.body, flow, thread_queries);
  if (!schedule || flow.in_loop(schedule->divide)) return false;
  Spreader(program, body.body, flow, *schedule).rewrite(leaves_at_once);
  return true;
}

// Lanes that have parted can only wait together at one place in the code. So a lane leaves its thread at a barrier as
// it does at the end, and comes back in at the top.
void give_each_lane_a_thread(Program& program, Definition& function, bool is_counted) {
  Body& body = function.body;
  const Flow flow(body);
  const auto is_barrier = [](const Statement& each) { return each.calls("GOMP_barrier"); };
  Edits edits;
  DeferredMerges merges(program, body, flow, edits, gather_merge, is_barrier);
  Body head = statements(".reg .u32 %lane_number, %lane_count, %lane_place; .reg .pred %lane_test;");
  head.push_back(make_call(program.at("doorbell_lane_number"), {"%lane_number"}));
  head.push_back(
      make_call(program.at(is_counted ? "doorbell_lane_count_if_asked" : "doorbell_lane_count"), {"%lane_count"}));
  append(head, std::move(merges.head));
  append(head, statements("mov.u32 %lane_place,0; $lane_top: setp.ge.u32 %lane_test,%lane_number,%lane_count;"
                          "@%lane_test bra $lane_end;"));

  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    if (statement.kind != Statement::Kind::call) continue;
    if (statement.calls(thread_queries.count) || statement.calls(thread_queries.index))
      edits.replace(index, statements("mov.u32 {},%lane_{};", statement.operands[0],
                                      statement.calls(thread_queries.count) ? "count" : "number"));
    if (statement.calls("GOMP_single_start"))
      edits.replace(index, statements("setp.eq.u32 %lane_test,%lane_number,0; selp.u32 {},1,0,%lane_test;",
                                      statement.operands[0]));
    if (!is_barrier(statement)) continue;
    // GCC puts each call in a block of its own, and a label there could not be seen from outside.
    if (index != 0 && body[index - 1].kind == Statement::Kind::open &&
        body.at(index + 1).kind == Statement::Kind::close) {
      edits.remove(index - 1);
      edits.remove(index + 1);
    }
    append(head, statements("setp.eq.u32 %lane_test,%lane_place,{0}; @%lane_test bra $lane_resume{0};", index + 1));
    edits.replace(index, statements("mov.u32 %lane_place,{0}; bra $lane_wait; $lane_resume{0}:", index + 1));
  }
  const bool has_barriers = std::ranges::any_of(body, is_barrier);
  return_to("$lane_end", body, edits);
  edits.apply(body);

  append(head, std::move(body));
  append(head, statements(
                   "$lane_end: mov.u32 %lane_place,0; mov.u32 %lane_number,-1; $lane_wait: bar.warp.sync 0xffffffff;"));
  append(head, std::move(merges.tail));
  if (has_barriers) {
    append(head, statements("{{ .reg .u32 %goes_on;"));
    head.push_back(make_call(program.at("doorbell_lane_barrier"), {"%goes_on", "%lane_place", "%lane_count"}));
    append(head, statements("setp.ne.u32 %lane_test,%goes_on,0; }} @%lane_test bra $lane_top;"));
  }
  append(head, statements("ret;"));
  body = std::move(head);
}

}  // namespace doorbell::ptx
