// The `doorbell` command: reads the command line and hands over to a subcommand.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>
#include <optional>
#include <utility>

#include "config.h"
#include "plugin/core/binding.h"
#include "plugin/core/error.h"
#include "tools/cc.h"
#include "tools/environment.h"
#include "tools/info.h"
#include "tools/process.h"
#include "tools/selftest.h"
#include "tools/targets.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// As env and timeout have it, so that it is not taken for the program's own status.
constexpr int own_failure_status = 125;

/// Everything that a command line can say.
struct Request {
  OptionValues values;
  CommandLine command;
  bool modulefile = false;
  std::optional<std::string> targets;
  bool verbose = false;
  bool json = false;
  std::vector<std::string> files;
  std::vector<std::string> compilers;
};

/// A list may be given in parts, by repeating its option.
void extend_list(std::string& list, const std::string& part) { list += (list.empty() ? "" : ",") + part; }

void add_environment_options(CLI::App& subcommand, OptionValues& values) {
  for (const Option& option : options) {
    const std::string help = fmt::format("{}\n[{}]", option.help, option.variable);
    if (!option.value_name) {
      subcommand.add_flag_callback(option.flag, [&] { values[option.variable] = "1"; }, help);
      continue;
    }
    const auto take = [&](const std::string& value) {
      if (std::string_view(option.value_name) != "LIST") values[option.variable].clear();
      extend_list(values[option.variable], value);
    };
    subcommand.add_option_function<std::string>(option.flag, take, help)
        ->type_name(option.value_name)
        ->trigger_on_parse();
  }
}

/// Moves another program's command line out of `words`, which begin with the subcommand's name. It starts after `--`,
/// or at the first word that is neither an option nor an option's value, and none of it is ours to interpret.
CommandLine take_command(const CLI::App& subcommand, CommandLine& words) {
  auto word = words.begin() + 1;
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    const CLI::Option* option = subcommand.get_option_no_throw(*word);
    if (option && option->get_items_expected_min() > 0 && word + 1 != words.end()) ++word;
  }
  CommandLine command(word + (word != words.end() && *word == "--"), words.end());
  words.erase(word, words.end());
  return command;
}

int run_program(const Request& request) {
  if (request.command.empty()) fail("no program to run; see `doorbell run --help`");
  enter_environment(request.values, request.command);
  bind_to_rank(settings());
  execute(request.command);
}

int print_environment(const Request& request) {
  enter_environment(request.values);
  fmt::print("{}", describe_environment(request.modulefile ? Syntax::modulefile : Syntax::shell));
  return 0;
}

int inform(const Request& request) {
  if (request.targets) {
    if (request.files.empty()) fail("--require needs at least one file to check");
    return require_targets(parse_targets(*request.targets), request.files);
  }
  enter_environment(request.values);
  std::vector<Program> programs = read_programs(request.files);
  CommandLine again{"info"};
  if (request.json) again.emplace_back("--json");
  for (const std::string& file : request.files) again.push_back(file.starts_with('-') ? "./" + file : file);
  restart_for_simulator(again, first_amd_target(programs));
  bind_to_rank(settings());
  return print_info(std::move(programs), request.json);
}

int build(const Request& request) {
  if (request.command.empty()) fail("no compiler to run; see `doorbell cc --help`");
  return compile(parse_targets(*request.targets), request.command, request.verbose);
}

int test_machine(const Request& request) {
  enter_environment(request.values);
  CommandLine again{"selftest"};
  for (const std::string& compiler : request.compilers) again.push_back("--compiler=" + compiler);
  restart_for_simulator(again, "");
  return selftest(request.compilers);
}

using Action = int (*)(const Request&);

/// Parsing then fills `request`, and sets `action` to the subcommand's.
void add_subcommands(CLI::App& app, Request& request, Action& action) {
  const auto add = [&](const char* name, Action chosen, const char* purpose, const char* footer) {
    return app.add_subcommand(name, purpose)->footer(footer)->callback([&action, chosen] { action = chosen; });
  };
  const auto set_targets = [&](const std::string& list) {
    extend_list(request.targets ? *request.targets : request.targets.emplace(), list);
  };

  CLI::App* run = add("run", run_program, "Run a program on Doorbell",
                      "The program follows the options:  doorbell run [OPTION...] [--] PROGRAM [ARG...]");
  add_environment_options(*run, request.values);

  CLI::App* env = add("env", print_environment, "Print the environment that `run` sets, for job scripts and modules",
                      "In a script:  eval \"$(doorbell env)\"");
  add_environment_options(*env, request.values);
  env->add_flag("--modulefile", request.modulefile, "Print a Tcl modulefile, not shell commands");

  CLI::App* info = add("info", inform, "List the devices, a program's code objects, and what runs where",
                       "The status is 1 if a program would run on the host, or a requirement is not met.");
  info->add_option("PROGRAM", request.files, "Programs or shared libraries")->type_name("");
  CLI::Option* json = info->add_flag("--json", request.json, "Print JSON");
  info->add_option_function<std::string>("--require", set_targets, "Only check that each file has code for each target")
      ->type_name("LIST")
      ->trigger_on_parse()
      ->excludes(json);
  add_environment_options(*info, request.values);

  CLI::App* cc =
      add("cc", build, "Build one program with a code object for each target",
          "The compiler follows the options:  doorbell cc --arch=gfx900,gfx906 -- gcc -O2 -fopenmp a.c -o a");
  cc->add_option_function<std::string>("--arch", set_targets, "Such as gfx906,gfx90a:xnack-,sm_80, or native")
      ->type_name("LIST")
      ->trigger_on_parse()
      ->required();
  cc->add_flag("-v,--verbose", request.verbose, "Print the commands that are run");

  CLI::App* test = add("selftest", test_machine, "Check and time this machine's GPUs, for a bug report",
                       "The report is Markdown. The status is 1 if anything fails under Doorbell.");
  test->add_option("--compiler", request.compilers, "The C compilers to build with (default: gcc and Clang)")
      ->type_name("LIST")
      ->delimiter(',');
  add_environment_options(*test, request.values);
}

const CLI::App& find_subcommand(const CLI::App& app, const std::string& name) {
  std::vector<std::string> names;
  for (const CLI::App* subcommand : app.get_subcommands({})) {
    if (subcommand->get_name() == name) return *subcommand;
    names.push_back(subcommand->get_name());
  }
  if (name.find('/') != std::string::npos) fail("{0} is not a subcommand; to run it, write `doorbell run {0}`", name);
  fail("{} is not a subcommand; they are {}", name, join(names, ", "));
}

int dispatch(CommandLine words) {
  CLI::App app("Runs OpenMP offload programs from GCC and Clang on AMD, NVIDIA and simulated GPUs.", "doorbell");
  app.set_version_flag("--version", "doorbell " PACKAGE_VERSION);
  app.require_subcommand(0, 1);
  Request request;
  Action action = nullptr;
  add_subcommands(app, request, action);
  app.footer("`doorbell SUBCOMMAND --help` describes each one, and `man doorbell` all of them.");

  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (!words.empty() && !words.front().starts_with('-')) {
    const CLI::App& subcommand = find_subcommand(app, words.front());
    if (words.front() == "run" || words.front() == "cc") request.command = take_command(subcommand, words);
  }
  try {
    app.parse(CommandLine(words.rbegin(), words.rend()));
  } catch (const CLI::Success& shown) {
    return app.exit(shown);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail("{}; see `doorbell {}--help`", error.what(), chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  if (action) return action(request);
  fmt::print(stderr, "{}", app.help());
  return own_failure_status;
}

}  // namespace
}  // namespace doorbell::tools

int main(int argc, char** argv) {
  try {
    return doorbell::tools::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "doorbell: %s\n", error.what());
    return doorbell::tools::own_failure_status;
  }
}
