#include "tools/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "plugin/core/error.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

pid_t fork_or_fail() {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process: {}", std::strerror(errno));
  return child;
}

/// `output`, unless negative, becomes the child's stdout and stderr.
pid_t start(const CommandLine& command, int output) {
  const pid_t child = fork_or_fail();
  if (child > 0) return child;
  if (output >= 0) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  }
  execute(command);
}

int wait_for(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) fail("waitpid: {}", std::strerror(errno));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

void execute(const CommandLine& command) {
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words.front(), words.data());

  const int cause = errno;
  const std::string& program = command.front();
  const bool in_this_folder = program.find('/') == std::string::npos && access(program.c_str(), X_OK) == 0;
  fmt::print(stderr, "doorbell: cannot run {}: {}{}\n", program, std::strerror(cause),
             in_this_folder ? fmt::format(" (for the one in this folder, write ./{})", program) : "");
  _exit(cause == ENOENT ? 127 : 126);
}

int run(const CommandLine& command) { return wait_for(start(command, -1)); }

Outcome capture(const CommandLine& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("pipe: {}", std::strerror(errno));
  const pid_t child = start(command, ends[1]);
  close(ends[1]);

  Outcome outcome;
  std::array<char, 4096> buffer{};
  for (ssize_t bytes = 0; (bytes = TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size()))) > 0;)
    outcome.output.append(buffer.data(), bytes);
  close(ends[0]);
  outcome.status = wait_for(child);
  return outcome;
}

bool holds_in_child(bool (*condition)()) {
  const pid_t child = fork_or_fail();
  if (child == 0) [&]() noexcept { _exit(condition() ? 0 : 1); }();
  return wait_for(child) == 0;
}

std::string find_program(const std::string& program) {
  if (program.find('/') != std::string::npos || access(program.c_str(), F_OK) == 0) return program;
  for (const std::string& folder : split(variable("PATH"), ":"))
    if (std::string file = fmt::format("{}/{}", folder, program); access(file.c_str(), X_OK) == 0) return file;
  return program;
}

std::string shell_quoted(const std::string& word) {
  constexpr const char* plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace doorbell::tools
