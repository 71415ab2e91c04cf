#include "plugin/trace/report.h"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <span>
#include <vector>

#include "plugin/trace/wording.h"

namespace doorbell::trace {
namespace {

constexpr std::size_t max_table_rows = 20;

bool is_followed(const TransferEvent& event) {
  return event.transfer.bytes >= BufferStates::min_bytes && !event.strided &&
         (event.route == Route::to_device || event.route == Route::to_host);
}

/// A row for each of the costliest entries.
template <class Entry, class Cost, class Row>
std::string table(std::string heading, const std::map<const Name*, Entry>& entries, Cost cost, Row row) {
  if (entries.empty()) return "";
  std::vector<std::pair<const Name*, Entry>> sorted(entries.begin(), entries.end());
  std::ranges::sort(sorted, std::greater(), [&](const auto& entry) { return cost(entry.second); });
  for (const auto& [name, entry] : std::span(sorted).first(std::min(sorted.size(), max_table_rows)))
    heading += fmt::format("{}  {}\n", row(entry), name->text);
  if (sorted.size() > max_table_rows) heading += fmt::format("  and {} more\n", sorted.size() - max_table_rows);
  return heading + "\n";
}

}  // namespace

void Report::construct_ended(const ConstructEvent& event) {
  const Timestamp end = timestamp_now();
  const Name& name = names_.of_construct(event.origin);
  const std::lock_guard lock(mutex_);
  Construct& construct = constructs_[&name];
  ++construct.calls;
  construct.nowait = event.origin.site.nowait;
  construct.on_host += end - event.start;
  chart_.add(ActivityChart::Row::constructs, event.start, end);
}

void Report::allocated(const AllocationEvent& event) {
  const std::lock_guard lock(mutex_);
  allocations_.add(event);
}

void Report::released(const AllocationEvent& event) {
  const std::lock_guard lock(mutex_);
  allocations_.remove(event);
}

void Report::mapped(const MappingEvent& event) {
  const std::lock_guard lock(mutex_);
  buffers_.mapped(event);
}

void Report::unmapped(const MappingEvent& event) {
  const std::lock_guard lock(mutex_);
  buffers_.unmapped(event);
}

std::uint64_t Report::timed_hash(const TransferEvent& event) {
  const Timestamp start = timestamp_now();
  const std::uint64_t hash = BufferStates::hash(event);
  const Timestamp spent = timestamp_now() - start;
  if (event.origin.id != 0 && event.origin.id == current_origin().id) {
    const Name& name = names_.of_construct(event.origin);
    const std::lock_guard lock(mutex_);
    constructs_[&name].on_host -= spent;
  }
  return hash;
}

void Report::transfer_requested(const TransferEvent& event) {
  if (event.route != Route::to_host || !is_followed(event)) return;
  std::unique_lock lock(mutex_);
  if (!buffers_.may_be_needless(event, allocations_.serial_at(event.device, event.transfer.from))) return;
  lock.unlock();
  const std::uint64_t hash = timed_hash(event);
  lock.lock();
  buffers_.about_to_receive(event, hash);
}

void Report::transfer_contents(const TransferEvent& event) {
  if (!is_followed(event)) return;
  const std::uint64_t hash = timed_hash(event);
  const Name& construct = names_.of_construct(event.origin);
  const DeviceAddress on_device = event.route == Route::to_host ? event.transfer.from : event.transfer.to;
  const std::lock_guard lock(mutex_);
  buffers_.transferred(event, hash, allocations_.serial_at(event.device, on_device), construct);
}

void Report::dispatched(const DispatchEvent& event) {
  const Name& name = names_.of_kernel(event.dispatch.name);
  const std::lock_guard lock(mutex_);
  buffers_.kernel_launched(event.device);
  if (event.dispatch.lacks_simd) kernels_[&name].lanes_per_thread = event.device.info().lanes_per_wave;
}

void Report::span_finished(const SpanEvent& span) {
  const Timestamp time = span.end - span.start;
  const Name& construct_name = names_.of_construct(span.origin);
  const Name* const kernel_name = span.kind == SpanKind::kernel ? &names_.of_kernel(span.kernel) : nullptr;
  const auto add_to = [&](Work& work) { work = {work.count + 1, work.time + time, work.bytes + span.bytes}; };

  const std::lock_guard lock(mutex_);
  ++spans_by_device_[span.device];
  add_to(by_kind_[static_cast<int>(span.kind)]);
  Construct& construct = constructs_[&construct_name];
  (kernel_name != nullptr ? construct.kernels : construct.transfers) += time;
  construct.bytes += span.bytes;
  if (kernel_name != nullptr) {
    add_to(kernels_[kernel_name].work);
    kernels_[kernel_name].geometry = span.geometry;
  }
  using Row = ActivityChart::Row;
  constexpr Row rows[] = {Row::kernels, Row::to_device, Row::to_host, Row::to_device};
  chart_.add(rows[static_cast<int>(span.kind)], span.start, span.end);
}

void Report::span_dropped(const SpanEvent& /*span*/) {
  const std::lock_guard lock(mutex_);
  ++dropped_spans_;
}

std::string Report::construct_table() const {
  constexpr std::string_view columns = "  {:>8} {:>10} {:>10} {:>10} {:>10} {:>10}";
  return table(fmt::format(columns, "calls", "total", "kernel", "transfer", "overhead", "moved") + "  construct\n",
               constructs_, std::mem_fn(&Construct::total), [&](const Construct& construct) {
                 return fmt::format(columns, construct.calls, duration_text(construct.total()),
                                    duration_text(construct.kernels), duration_text(construct.transfers),
                                    duration_text(construct.overhead()), bytes_text(construct.bytes));
               });
}

std::string Report::kernel_table() const {
  constexpr std::string_view columns = "  {:>8} {:>10} {:>10} {:>10} {:>10}";
  return table(
      fmt::format(columns, "launches", "total", "mean", "groups", "lanes") + "  kernel\n", kernels_,
      [](const Launches& launches) { return launches.work.time; },
      [&](const Launches& launches) {
        const Work& work = launches.work;
        return fmt::format(columns, work.count, duration_text(work.time),
                           duration_text(double(work.time) / std::max<std::size_t>(work.count, 1)),
                           launches.geometry[0], launches.geometry[1]);
      });
}

std::string Report::totals() const {
  std::string text;
  for (const SpanKind kind : {SpanKind::to_device, SpanKind::to_host, SpanKind::on_device})
    if (const Work& work = transfers(kind); work.count != 0)
      text += fmt::format("Moved {}: {} in {}, {:.2f} GB/s\n", kind_text(kind), bytes_text(work.bytes),
                          duration_text(work.time), double(work.bytes) / std::max<Timestamp>(work.time, 1));
  for (const auto& [device, spans] : spans_by_device_) {
    const auto usage = allocations_.usage().find(device);
    text += fmt::format("Peak memory on {}: {}\n", device_text(*device),
                        bytes_text(usage != allocations_.usage().end() ? usage->second.peak : 0));
  }
  if (dropped_spans_ != 0) text += fmt::format("Not timed, for want of a free query: {} spans\n", dropped_spans_);
  return text + "\n";
}

std::string Report::advice() {
  std::vector<BufferStates::Finding> findings =
      buffers_.findings(names_, transfers(SpanKind::to_device).nanoseconds_per_byte(),
                        transfers(SpanKind::to_host).nanoseconds_per_byte());
  for (const auto& [name, launches] : kernels_) {
    const std::uint32_t lanes = launches.lanes_per_thread;
    if (lanes == 1) continue;
    const double lost = double(launches.work.time) * (lanes - 1) / lanes;
    findings.push_back({lost, fmt::format("Up to {} lost. Kernel {} works in one lane of every {}.\nGCC spreads only "
                                          "`simd` loops over lanes, so add `simd` to its innermost parallel loop.\nIf "
                                          "it has one, -fopt-info-vec-missed says what stopped the compiler.",
                                          duration_text(lost), name->text, lanes)});
  }
  if (findings.empty()) return "Advice: none\n";

  std::ranges::stable_sort(findings, std::greater(), &BufferStates::Finding::nanoseconds_lost);
  std::string text = "Advice\n";
  for (std::size_t rank = 0; rank < std::min(findings.size(), BufferStates::max_findings); ++rank) {
    text += fmt::format("  {:>2}. ", rank + 1);
    for (const char letter : findings[rank].text) text += letter == '\n' ? "\n      " : std::string(1, letter);
    text += '\n';
  }
  return text;
}

std::string Report::text() {
  const std::lock_guard lock(mutex_);
  if (constructs_.empty()) return fmt::format("report on {}: nothing ran on a device\n", program_invocation_short_name);
  const bool simulated =
      std::ranges::any_of(spans_by_device_, [](const auto& each) { return each.first->info().simulated; });
  return fmt::format("report on {}: {} from the first offloaded work to the last{}\n\n{}{}{}{}\n{}",
                     program_invocation_short_name, duration_text(chart_.duration()),
                     simulated ? ", in simulated time that says nothing of a real GPU's" : "", construct_table(),
                     kernel_table(), totals(), chart_.text(), advice());
}

}  // namespace doorbell::trace
