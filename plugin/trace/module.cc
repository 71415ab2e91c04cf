// libdoorbell-trace.so: --trace=FILE and --report.

#include "plugin/core/log.h"
#include "plugin/core/threads.h"
#include "plugin/trace/report.h"
#include "plugin/trace/start.h"
#include "plugin/trace/timeline.h"

namespace doorbell::trace {
namespace {

// Never destroyed: other threads, and other libraries' destructors, may publish until the process is gone.
Timeline* timeline = nullptr;
Report* report = nullptr;

/// Runs after the exit handlers, which is where the fronts wait for the last regions.
[[gnu::destructor]] void finish() {
  if (in_forked_child) return;
  const std::string text = report != nullptr ? report->text() : "";
  if (timeline != nullptr) timeline->finish(text);
  if (report != nullptr && settings().report) print_message(std::string_view(text).substr(0, text.size() - 1));
}

}  // namespace
}  // namespace doorbell::trace

void doorbell_start_module() {
  using namespace doorbell;
  using namespace doorbell::trace;
  Names& names = *new Names;
  add_observer(names);
  const std::string& path = settings().trace;
  if (!path.empty() && path != "tracy") add_observer(*(timeline = new Timeline(names, path_for_rank(path))));
  if (settings().report || Timeline::is_page(path)) add_observer(*(report = new Report(names)));
}
