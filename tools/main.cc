// The `doorbell` command: reads the command line and hands over to a subcommand.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>

#include "config.h"
#include "plugin/core/error.h"
#include "tools/cc.h"
#include "tools/environment.h"
#include "tools/process.h"
#include "tools/targets.h"

namespace doorbell::tools {
namespace {

/// As env and timeout have it, so that it is not taken for the program's own status.
constexpr int own_failure_status = 125;

/// Everything that a command line can say.
struct Request {
  OptionValues values;
  CommandLine command;
  bool modulefile = false;
  std::string targets;
  bool verbose = false;
};

void add_environment_options(CLI::App& subcommand, OptionValues& values) {
  for (const Option& option : options) {
    const std::string help = fmt::format("{}\n[{}]", option.help, option.variable);
    if (option.value_name)
      subcommand
          .add_option_function<std::string>(
              option.flag, [&](const std::string& value) { values[option.variable] = value; }, help)
          ->type_name(option.value_name)
          ->take_last();
    else
      subcommand.add_flag_callback(option.flag, [&] { values[option.variable] = "1"; }, help);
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

int dispatch(CommandLine words) {
  Request request;
  CLI::App app("Runs OpenMP offload programs from GCC and Clang on AMD, NVIDIA and simulated GPUs.", "doorbell");
  app.set_version_flag("--version", "doorbell " PACKAGE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("`doorbell SUBCOMMAND --help` describes each one, and `man doorbell` all of them.");

  CLI::App* run = app.add_subcommand("run", "Run a program on Doorbell");
  add_environment_options(*run, request.values);
  run->footer("The program follows the options:  doorbell run [OPTION...] [--] PROGRAM [ARG...]");

  CLI::App* env = app.add_subcommand("env", "Print the environment that `run` sets, for job scripts and modules");
  add_environment_options(*env, request.values);
  env->add_flag("--modulefile", request.modulefile, "Print a Tcl modulefile, not shell commands");
  env->footer("In a script:  eval \"$(doorbell env)\"");

  CLI::App* cc = app.add_subcommand("cc", "Build one program with a code object for each target");
  cc->add_option("--arch", request.targets, "The targets, such as gfx906,gfx90a:xnack-,sm_80")
      ->type_name("LIST")
      ->required();
  cc->add_flag("-v,--verbose", request.verbose, "Print the commands that are run");
  cc->footer("The compiler follows the options:  doorbell cc --arch=gfx900,gfx906 -- gcc -O2 -fopenmp a.c -o a");

  for (const CLI::App* subcommand : {run, cc})
    if (!words.empty() && words.front() == subcommand->get_name()) request.command = take_command(*subcommand, words);
  try {
    app.parse(CommandLine(words.rbegin(), words.rend()));
  } catch (const CLI::Success& shown) {
    return app.exit(shown);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail("{}; see `doorbell {}--help`", error.what(), chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }

  if (*run) {
    if (request.command.empty()) fail("no program to run; see `doorbell run --help`");
    enter_environment(request.values);
    execute(request.command);
  }
  if (*env) {
    enter_environment(request.values);
    fmt::print("{}", describe_environment(request.modulefile ? Syntax::modulefile : Syntax::shell));
    return 0;
  }
  if (*cc) {
    if (request.command.empty()) fail("no compiler to run; see `doorbell cc --help`");
    return compile(parse_targets(request.targets), request.command, request.verbose);
  }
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
