#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace doorbell {

/// The place in $XDG_CACHE_HOME/doorbell for what some sources compile to. Nothing that happens to the cache is an
/// error: an entry appears whole by a rename, takes no lock, and is checked against its hash when read.
class CachedCode {
 public:
  static constexpr std::uintmax_t default_limit = 256 << 20;

  /// `options` holds whatever else the result depends on.
  CachedCode(std::span<const std::string_view> sources, std::string_view options);

  std::optional<std::string> read() const;
  /// Then removes the least recently used entries until the cache is within `limit` bytes.
  void write(std::string_view code, std::uintmax_t limit = default_limit) const;

 private:
  using Digest = std::array<char, 16>;

  Digest seal(std::string_view code) const;

  Digest key_;
  std::string path_;  ///< Empty when there is no cache.
};

}  // namespace doorbell
