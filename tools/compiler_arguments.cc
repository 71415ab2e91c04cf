#include "tools/compiler_arguments.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "plugin/core/error.h"
#include "tools/files.h"

namespace doorbell::tools {
namespace {

constexpr unsigned max_nesting = 16;

/// Words end at white space, which either quote or a backslash protects.
CommandLine response_words(std::string_view text) {
  CommandLine words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c))) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && at + 1 < text.size())
      words.back() += text[++at];
    else if (quote == 0 ? c == '"' || c == '\'' : c == quote)
      quote = quote == 0 ? c : '\0';
    else
      words.back() += c;
  }
  return words;
}

}  // namespace

CompilerArguments::CompilerArguments(const CommandLine& arguments) {
  for (const std::string& argument : arguments) add(argument, 0);
}

void CompilerArguments::add(const std::string& argument, unsigned depth) {
  if (!argument.starts_with('@') || access(argument.c_str() + 1, R_OK) != 0) return words_.push_back(argument);
  if (depth == max_nesting) fail("{} is inside {} other response files", argument, max_nesting);
  for (const std::string& word : response_words(MappedFile(argument.substr(1)).bytes())) add(word, depth + 1);
}

bool CompilerArguments::has(std::initializer_list<std::string_view> flags) const {
  return std::ranges::find_first_of(words_, flags) != words_.end();
}

bool CompilerArguments::names_library(std::string_view name) const {
  const std::string file = fmt::format("/lib{}.", name);
  return has({fmt::format("-l{}", name)}) ||
         std::ranges::any_of(words_, [&](const std::string& word) { return word.find(file) != std::string::npos; });
}

bool CompilerArguments::has_input() const {
  return has({"-"}) || std::ranges::any_of(words_, [](const std::string& word) { return !word.starts_with('-'); });
}

bool CompilerArguments::links() const { return !has({"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r", "-###"}); }

std::string CompilerArguments::output() const {
  std::string output = "a.out";
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    const bool has_next = word + 1 != words_.end();
    if ((*word == "-o" || *word == "--output") && has_next)
      output = *++word;
    else if (*word == "-Xlinker" && has_next)
      ++word;
    else if (word->starts_with("-o"))
      output = word->substr(2);
    else if (word->starts_with("--output="))
      output = word->substr(word->find('=') + 1);
  }
  return output;
}

}  // namespace doorbell::tools
