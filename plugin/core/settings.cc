#include "plugin/core/settings.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <span>
#include <string_view>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

using Names = std::span<const std::string_view>;

// Each list is in the order of its enumeration.
constexpr std::string_view runtime_names[] = {"full", "plugin", "stock"};
constexpr std::string_view log_level_names[] = {"error", "warn", "info", "debug"};
constexpr std::string_view offload_names[] = {"default", "mandatory", "disabled"};
constexpr std::string_view optimisation_names[] = {
    "pools",        "queues",   "spin",           "copy-threads", "held-copies", "chaining",
    "fused-copies", "resident", "device-runtime", "allocator",    "atomics",     "lanes",
    "solo-teams",   "stacks",   "stack-checks",   "geometry",     "pruning",     "cache"};
static_assert(std::size(optimisation_names) == static_cast<std::size_t>(Optimisation::cache) + 1);

constexpr std::size_t max_value_bytes = 4096;
constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// The one spelling of a word that people type in either case, and with either kind of dash.
std::string canonical(std::string_view text) {
  std::string word(trimmed(text));
  for (char& letter : word)
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

std::vector<std::string> words_of(std::string_view list) {
  std::vector<std::string> words;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of(",; \t"), list.size());
    if (end != 0) words.push_back(canonical(list.substr(0, end)));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return words;
}

std::optional<std::size_t> find_name(Names names, std::string_view value) {
  const auto found = std::ranges::find(names, canonical(value));
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

struct Assignment {
  std::string_view name;
  std::string_view value;

  template <class Choice>
  Choice choice(Names names, std::string_view word) const {
    const std::optional<std::size_t> index = find_name(names, word);
    if (!index) fail("{}: unknown value '{}'; the values are {}", name, word, fmt::join(names, ", "));
    return static_cast<Choice>(*index);
  }

  bool flag() const {
    static constexpr std::string_view names[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    return choice<unsigned>(names, value) % 2 == 1;
  }

  std::uint64_t count() const {
    static constexpr std::string_view units[] = {"", "b", "b", "k", "kb", "kib", "m", "mb", "mib", "g", "gb", "gib"};
    std::uint64_t count = 0;
    const auto [suffix, status] = std::from_chars(value.begin(), value.end(), count);
    const std::optional<std::size_t> unit = find_name(units, {suffix, value.end()});
    if (status != std::errc{} || !unit || __builtin_mul_overflow(count, std::uint64_t{1} << (*unit / 3 * 10), &count))
      fail("{}: '{}' is not a count, such as 64 or 32K", name, value);
    return count;
  }
};

void read_device(const Assignment& assignment, Settings& settings) {
  static constexpr std::string_view names[] = {"gpu", "sim", "auto", "sim:TARGET[,TARGET...]"};
  const std::size_t colon = assignment.value.find(':');
  if (colon != std::string_view::npos && canonical(assignment.value.substr(0, colon)) == "sim") {
    settings.device = DeviceChoice::sim;
    settings.simulated_targets = words_of(assignment.value.substr(colon + 1));
  } else {
    settings.device = assignment.choice<DeviceChoice>(names, assignment.value);
  }
}

void read_disable(const Assignment& assignment, Settings& settings) {
  for (const std::string& word : words_of(assignment.value))
    settings.disabled |= word == "all" ? ~0U : 1U << assignment.choice<unsigned>(optimisation_names, word);
}

void read_bind(const Assignment& assignment, Settings& settings) {
  static constexpr std::string_view names[] = {"none", "rank"};
  settings.bind_to_rank = assignment.choice<bool>(names, assignment.value);
}

void read_stack_size(const Assignment& assignment, Settings& settings) {
  settings.stack_bytes = assignment.count();
  if (settings.stack_bytes < (4 << 10) || settings.stack_bytes > (64 << 20))
    fail("{}: '{}' is not between 4K and 64M", assignment.name, assignment.value);
}

struct Variable {
  std::string_view name;
  void (*read)(const Assignment&, Settings&);
};

constexpr Variable variables[] = {
    {"DOORBELL_DEVICE", read_device},
    {"DOORBELL_RUNTIME",
     [](const Assignment& a, Settings& s) { s.runtime = a.choice<RuntimeChoice>(runtime_names, a.value); }},
    {"DOORBELL_CHECK", [](const Assignment& a, Settings& s) { s.check = a.flag(); }},
    {"DOORBELL_TRACE",
     [](const Assignment& a, Settings& s) { s.trace = canonical(a.value) == "tracy" ? "tracy" : a.value; }},
    {"DOORBELL_REPORT", [](const Assignment& a, Settings& s) { s.report = a.flag(); }},
    {"DOORBELL_BIND", read_bind},
    {"DOORBELL_DISABLE", read_disable},
    {"DOORBELL_STACK_SIZE", read_stack_size},
    {"DOORBELL_LOG",
     [](const Assignment& a, Settings& s) { s.log_level = a.choice<LogLevel>(log_level_names, a.value); }},
};

void read_variable(const Assignment& assignment, Settings& settings) {
  const Variable* const variable = std::ranges::find(variables, assignment.name, &Variable::name);
  if (variable == std::end(variables)) {
    std::array<std::string_view, std::size(variables)> names;
    std::ranges::transform(variables, names.begin(), &Variable::name);
    fail("unknown variable {}; the variables are {}", assignment.name, fmt::join(names, ", "));
  }
  if (assignment.value.size() > max_value_bytes) fail("{} is longer than {} bytes", assignment.name, max_value_bytes);
  if (!assignment.value.empty()) variable->read(assignment, settings);
}

}  // namespace

Settings parse_settings(const char* const* environment) {
  Settings settings;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::size_t equals = entry.find('=');
    if (equals == std::string_view::npos) continue;
    const Assignment assignment{entry.substr(0, equals), trimmed(entry.substr(equals + 1))};
    if (assignment.name.starts_with("DOORBELL_")) read_variable(assignment, settings);
    // A bad value of a standard variable is the host runtime's to complain of.
    if (assignment.name == "OMP_TARGET_OFFLOAD")
      settings.offload = static_cast<OffloadPolicy>(find_name(offload_names, assignment.value).value_or(0));
  }
  return settings;
}

const Settings& settings() {
  // Never destroyed: programs offload from exit handlers.
  static const Settings* const instance = [] {
    try {
      return new Settings(parse_settings(environ));
    } catch (const Error& error) {
      // Exit handlers would ask for the settings again, from inside this initialiser.
      fatal_without_exit_handlers(error.what());
    }
  }();
  return *instance;
}

std::optional<std::uint64_t> environment_count(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || trimmed(value).empty()) return std::nullopt;

  return Assignment{name, trimmed(value)}.count();
}

}  // namespace doorbell
