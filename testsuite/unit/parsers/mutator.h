// Damages sound input at random, the same way on every run. MUTATION_SEED and MUTATION_SCALE choose other runs and
// longer ones.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/error.h"
#include "plugin/core/settings.h"

namespace doorbell::test {

/// seed.cc, as each compiler builds it.
inline constexpr const char* gcc_seed = "testsuite/unit/parsers/seed-gcc";
inline constexpr const char* clang_seed = "testsuite/unit/parsers/seed-clang";

class Mutator {
 public:
  explicit Mutator(std::uint64_t round) : random_(environment_count("MUTATION_SEED").value_or(1) << 32 | round) {}

  std::size_t below(std::size_t limit) { return limit == 0 ? 0 : random_() % limit; }
  template <class List>
  const auto& one_of(const List& list) {
    return list[below(std::size(list))];
  }

  /// Changes a few numbers within `parts` of `intact`, and sometimes cuts it short.
  std::string binary(std::string_view intact, const std::vector<std::string_view>& parts) {
    std::string bytes(intact);
    for (std::size_t count = 1 + below(4); count > 0; --count) {
      const std::string_view part = one_of(parts);
      const std::size_t width = std::size_t{1} << below(4);
      const std::size_t at = (part.data() - intact.data() + below(part.size())) / width * width;
      const std::uint64_t values[] = {0,         1,  ~0ULL,     ~0ULL >> below(64), 1ULL << below(64),
                                      random_(), at, below(64), intact.size(),      below(intact.size())};
      bytes.replace(at, width, reinterpret_cast<const char*>(&one_of(values)), width);
    }
    if (below(16) == 0) bytes.resize(below(bytes.size()));
    return bytes;
  }

  /// Drops, repeats or replaces a few characters, words or lines. What it puts in comes from the text itself.
  std::string text(std::string_view intact) {
    static constexpr std::string_view separators[] = {"", " \t\n,;:[]()+.%", " \t\n,;[]()", "\n"};
    static constexpr std::string_view oddities[] = {"0",  "-1", "4294967296", "99999999999999999999",
                                                    "{",  "}",  "(",          "[",
                                                    "\"", "/*", "\xff",       std::string_view("\0", 1)};
    std::string text(intact);
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      const std::string_view ends = one_of(separators);
      const std::string_view piece = piece_of(text, ends);
      const std::string choices[] = {"", std::string(piece).append(piece), std::string(piece_of(intact, ends)),
                                     std::string(piece_of(intact, ends)), std::string(one_of(oddities))};
      text.replace(piece.data() - text.data(), piece.size(), one_of(choices));
    }
    return text;
  }

 private:
  /// One character if there are no `ends`.
  std::string_view piece_of(std::string_view text, std::string_view ends) {
    const std::size_t at = below(text.size());
    if (ends.empty()) return text.substr(at, 1);
    const std::size_t first = text.find_last_of(ends, at) + 1;
    return text.substr(first, text.find_first_of(ends, first) - first);
  }

  std::mt19937_64 random_;
};

/// Gives `parse` what `damage` makes, in a block of its exact size so that AddressSanitizer sees any read past it. Each
/// round must return or throw a `Refusal`, and some rounds must do each.
template <class Refusal = Error, class Damage, class Parse>
void survives_damage(std::uint64_t rounds, Damage damage, Parse parse) {
  rounds *= environment_count("MUTATION_SCALE").value_or(1);
  std::uint64_t refused = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    SCOPED_TRACE("round " + std::to_string(round));
    Mutator mutator(round);
    const std::string damaged = damage(mutator);
    const std::vector<char> exact(damaged.begin(), damaged.end());
    try {
      parse(std::string_view(exact.data(), exact.size()));
    } catch (const Refusal&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, rounds);
}

}  // namespace doorbell::test
