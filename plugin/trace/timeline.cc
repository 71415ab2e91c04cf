#include "plugin/trace/timeline.h"

#include <fmt/format.h>
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include <cerrno>
#include <limits>

#include "plugin/core/log.h"
#include "plugin/trace/wording.h"

/// viewer.html, up to where its events go.
extern "C" const char doorbell_viewer_page[];

namespace doorbell::trace {
namespace {

/// A browser holds the whole page in memory.
constexpr std::size_t max_page_events = 500'000;
/// Linux gives no process a number this high.
constexpr int first_device_process = 1 << 23;
/// How the events begin, by which an earlier trace is known.
constexpr std::string_view opening = R"([{"ph":"M","pid":)";

}  // namespace

/// One event's text, put together on the stack.
class Timeline::Line {
 public:
  Line(char phase, int process, unsigned track) {
    raw(",\n{\"ph\":\"").raw({&phase, 1}).raw("\",\"pid\":").number(process).raw(",\"tid\":").number(track);
  }

  Line& raw(std::string_view text) {
    text_.append(text);
    return *this;
  }
  Line& number(std::int64_t value) {
    const fmt::format_int digits(value);
    return raw({digits.data(), digits.size()});
  }
  /// The format counts in microseconds.
  Line& time(Timestamp nanoseconds) {
    const int rest = nanoseconds % 1000;
    const char fraction[] = {'.', char('0' + rest / 100), char('0' + rest / 10 % 10), char('0' + rest % 10)};
    return number(nanoseconds / 1000).raw({fraction, sizeof fraction});
  }
  std::string_view closed() {
    raw("}");
    return {text_.data(), text_.size()};
  }

 private:
  fmt::memory_buffer text_;
};

bool Timeline::is_page(std::string_view path) {
  const std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  return strcasecmp(extension.c_str(), ".html") == 0 || strcasecmp(extension.c_str(), ".htm") == 0;
}

Timeline::Timeline(Names& names, const std::string& path)
    : names_(names),
      process_(getpid()),
      event_limit_(is_page(path) ? max_page_events : std::numeric_limits<std::size_t>::max()),
      file_(path, opening, is_page(path) ? "\n]</script>\n" : "\n]\n") {
  file_.append(fmt::format(R"({}{}{},"name":"process_name","args":{{"name":{}}}}})",
                           is_page(path) ? doorbell_viewer_page : "", opening, process_,
                           json_string(program_invocation_short_name)));
}

void Timeline::write(Line& line) {
  if (++events_ <= event_limit_) file_.append(line.closed());
}

void Timeline::write_track_name(std::string_view kind, int process, unsigned track, std::string_view name) {
  write(
      Line('M', process, track).raw(fmt::format(R"(,"name":"{}_name","args":{{"name":{}}})", kind, json_string(name))));
}

int Timeline::process_of(const Device& device) {
  DeviceTracks& tracks = devices_[&device];
  if (tracks.process == 0) {
    tracks.process = first_device_process + devices_.size() * (1 + max_queues);
    write_track_name("process", tracks.process, 0, device_text(device));
  }
  return tracks.process;
}

Timeline::Line Timeline::thread_line(char phase, Timestamp time) {
  static constinit thread_local pid_t thread = 0;
  static constinit thread_local const Timeline* named_in = nullptr;
  if (std::exchange(named_in, this) != this) {
    thread = gettid();
    char name[16] = "thread";
    pthread_getname_np(pthread_self(), name, sizeof name);
    const std::lock_guard lock(mutex_);
    write_track_name("thread", process_, thread, name);
  }
  Line line(phase, process_, thread);
  line.raw(",\"ts\":").time(time);
  return line;
}

// A construct's start is written at once, so that after a crash the trace shows where the program was.
void Timeline::construct_began(const ConstructEvent& event) {
  Line line = thread_line('B', event.start);
  line.raw(",\"cat\":\"construct\",\"name\":").raw(names_.of_construct(event.origin).json);
  if (event.origin.site.kind == ConstructKind::target)
    line.raw(",\"flow_out\":true,\"bind_id\":").number(event.origin.id);
  const std::lock_guard lock(mutex_);
  write(line);
}

void Timeline::construct_ended(const ConstructEvent& /*event*/) {
  Line line = thread_line('E', timestamp_now());
  const std::lock_guard lock(mutex_);
  write(line);
}

void Timeline::waited(const WaitEvent& event) {
  Line line = thread_line('X', event.start);
  line.raw(",\"dur\":").time(event.end - event.start).raw(R"(,"cat":"wait","name":"wait")");
  const std::lock_guard lock(mutex_);
  write(line);
}

void Timeline::write_memory(const Device& device, std::size_t bytes) {
  Line line('C', process_of(device), 0);
  line.raw(",\"ts\":").time(timestamp_now()).raw(R"(,"name":"device memory","args":{"bytes":)").number(bytes).raw("}");
  write(line);
}

void Timeline::allocated(const AllocationEvent& event) {
  const std::lock_guard lock(mutex_);
  write_memory(event.device, allocations_.add(event));
}

void Timeline::released(const AllocationEvent& event) {
  const std::lock_guard lock(mutex_);
  write_memory(event.device, allocations_.remove(event));
}

void Timeline::span_finished(const SpanEvent& span) {
  const Name& construct = names_.of_construct(span.origin);
  const Name* const kernel = span.kind == SpanKind::kernel ? &names_.of_kernel(span.kernel) : nullptr;

  const std::lock_guard lock(mutex_);
  const int process = process_of(*span.device);
  const unsigned track = process + 1 + span.queue;
  if (unsigned& named = devices_[span.device].named_queues; (named >> span.queue & 1) == 0) {
    named |= 1U << span.queue;
    write_track_name("thread", process, track, queue_text(span.queue));
  }
  Line line('X', process, track);
  line.raw(",\"ts\":").time(span.start).raw(",\"dur\":").time(span.end - span.start);
  if (kernel != nullptr) {
    if (span.origin.id != 0) line.raw(",\"flow_in\":true,\"bind_id\":").number(span.origin.id);
    line.raw(R"(,"cat":"kernel","name":)").raw(kernel->json);
    line.raw(R"(,"args":{"groups":)").number(span.geometry[0]).raw(",\"lanes\":").number(span.geometry[1]);
  } else {
    line.raw(R"(,"cat":"transfer","name":")").raw(kind_text(span.kind)).raw(R"(","args":{"bytes":)").number(span.bytes);
  }
  line.raw(",\"construct\":").raw(construct.json);
  line.raw(",\"queued\":").time(span.queued).raw(",\"submitted\":").time(span.submitted).raw("}");
  write(line);
}

void Timeline::span_dropped(const SpanEvent& /*span*/) {
  const std::lock_guard lock(mutex_);
  ++dropped_spans_;
}

void Timeline::finish(std::string_view report) {
  const std::lock_guard lock(mutex_);
  if (dropped_spans_ != 0)
    log(LogLevel::warn, "the trace lacks {} spans, for which no timestamp query was free", dropped_spans_);
  if (events_ > event_limit_)
    log(LogLevel::warn, "the page's timeline holds the first {} of {} events; a .json trace has no limit", event_limit_,
        events_);
  if (!report.empty())
    file_.append(
        Line('M', process_, 0).raw(R"(,"name":"report","args":{"text":)").raw(json_string(report)).raw("}").closed());
  file_.tidy();
}

}  // namespace doorbell::trace
