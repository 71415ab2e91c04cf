// Starting other programs.
#pragma once

#include <string>
#include <vector>

namespace doorbell::tools {

using CommandLine = std::vector<std::string>;

inline void append(CommandLine& command, const CommandLine& more) {
  command.insert(command.end(), more.begin(), more.end());
}

struct Outcome {
  int status = 0;  ///< As a shell gives it: 128 plus the signal, or 127 for a program that is not there.
  std::string output;
};

/// Replaces this process. A program that cannot be started ends it with a shell's status, 126 or 127.
[[noreturn]] void execute(const CommandLine& command);

/// Waits for the command, which shares our standard streams, and returns its status.
int run(const CommandLine& command);

/// Waits for the command, and keeps what it wrote to stdout and stderr.
Outcome capture(const CommandLine& command);

/// Evaluates the condition in a child process. False if that crashes or throws.
bool holds_in_child(bool (*condition)());

/// The file of that name if there is one, or else the program of that name on PATH.
std::string find_program(const std::string& program);

/// As one word of a POSIX shell.
std::string shell_quoted(const std::string& word);

}  // namespace doorbell::tools
