#include "plugin/core/code_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "plugin/core/file_size_limit.h"
#include "plugin/core/settings.h"

namespace doorbell {
namespace {

namespace fs = std::filesystem;

/// Empty if the user has none. The XDG specification says to ignore a relative path.
fs::path cache_folder() {
  if (const char* const base = secure_getenv("XDG_CACHE_HOME"); base != nullptr && *base == '/')
    return fs::path(base) / "doorbell";
  if (const char* const home = secure_getenv("HOME"); home != nullptr && *home == '/')
    return fs::path(home) / ".cache" / "doorbell";
  return {};
}

/// Of a list of texts, so that moving a byte from one to the next changes it.
std::array<char, 16> digest(std::span<const std::string_view> texts, std::string_view last) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view text : texts) hashes.push_back(XXH3_128bits(text.data(), text.size()));
  hashes.push_back(XXH3_128bits(last.data(), last.size()));
  return std::bit_cast<std::array<char, 16>>(XXH3_128bits(hashes.data(), hashes.size() * sizeof hashes[0]));
}

/// Also takes what a writer that died left behind.
void evict(const fs::path& folder, std::uintmax_t limit) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end; file.increment(error)) {
    std::error_code vanished;
    Entry entry{file->last_write_time(vanished), file->file_size(vanished), file->path()};
    if (!vanished && entry.path.filename().native().find(".code") != std::string::npos)
      entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uintmax_t kept = 0;
  for (const Entry& entry : entries) {
    kept += entry.bytes;
    if (kept > limit) fs::remove(entry.path, error);
  }
}

}  // namespace

CachedCode::CachedCode(std::span<const std::string_view> sources, std::string_view options)
    : key_(digest(sources, options)) {
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof key_>>(key_);
  if (const fs::path folder = cache_folder(); enabled(Optimisation::cache) && !folder.empty())
    path_ = folder / fmt::format("{:02x}.code", fmt::join(bytes, ""));
}

/// Covers the key too, so that an entry under the wrong name is refused.
CachedCode::Digest CachedCode::seal(std::string_view code) const {
  return digest({&code, 1}, {key_.data(), key_.size()});
}

std::optional<std::string> CachedCode::read() const {
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path_, error);
  Digest stored{};
  if (error || bytes <= stored.size() || bytes > default_limit) return std::nullopt;

  std::string code(bytes - stored.size(), '\0');
  std::ifstream file(path_, std::ios::binary);
  file.read(stored.data(), stored.size()).read(code.data(), std::ssize(code));
  if (!file || stored != seal(code)) return std::nullopt;
  fs::last_write_time(path_, fs::file_time_type::clock::now(), error);
  return code;
}

void CachedCode::write(std::string_view code, std::uintmax_t limit) const {
  if (path_.empty() || !may_write_file_of(sizeof(Digest) + code.size())) return;
  const fs::path folder = fs::path(path_).parent_path();
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  // Whoever can write here chooses the code that runs.
  mkdir(folder.c_str(), S_IRWXU);

  std::string temporary = path_ + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  close(descriptor);
  const Digest stored = seal(code);
  std::ofstream file(temporary, std::ios::binary);
  file.write(stored.data(), stored.size()) << code;
  file.close();
  if (!file || rename(temporary.c_str(), path_.c_str()) != 0) unlink(temporary.c_str());
  evict(folder, limit);
}

}  // namespace doorbell
