#include "plugin/images/ptx/rewrite_cache.h"

#include <fmt/ranges.h>
#include <link.h>

#include <cstring>
#include <type_traits>

#include "plugin/core/code_cache.h"
#include "plugin/core/settings.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name for our own header.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace doorbell::ptx {
namespace {

/// The library's notes, among which the linker has put a hash of all its code.
std::string own_build() {
  const auto* const base = reinterpret_cast<const char*>(&__ehdr_start);
  std::string notes;
  for (const ElfW(Phdr) & segment :
       std::span(reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff), __ehdr_start.e_phnum))
    if (segment.p_type == PT_NOTE) notes.append(base + segment.p_offset, segment.p_filesz);
  return notes;
}

/// Goes through an image's parts in one order, to write them or to read them. Only the build that wrote an entry finds
/// it, so plain structures go as they lie in memory.
template <class Copy>
class Archive {
 public:
  explicit Archive(Copy copy) : copy_(copy) {}

  template <class... Parts>
  void operator()(Parts&... parts) {
    (visit(parts), ...);
  }

 private:
  template <class Plain>
    requires std::is_trivially_copyable_v<Plain>
  void visit(Plain& part) {
    copy_(&part, sizeof part);
  }

  template <class List>
  void visit_size(List& list) {
    std::size_t size = list.size();
    visit(size);
    list.resize(size);
  }

  void visit(std::string& text) {
    visit_size(text);
    copy_(text.data(), text.size());
  }

  template <class Part>
  void visit(std::vector<Part>& parts) {
    visit_size(parts);
    for (Part& part : parts) visit(part);
  }

  void visit(KernelPlan& plan) {
    auto& [name, number, lean, obstacle, prints, reports_incidents] = plan;
    (*this)(name, number, lean, obstacle, prints, reports_incidents);
  }

  void visit(Rewritten& image) {
    auto& [text, output_text, kernels, variables, has_dispatcher] = image;
    (*this)(text, output_text, kernels, variables, has_dispatcher);
  }

  Copy copy_;
};

}  // namespace

Rewritten rewrite_once(const Source& source, unsigned device_target) {
  const CachedCode cached(source.texts,
                          fmt::format("rewritten for sm_{} less {} {} {} {} by {}", device_target, settings().disabled,
                                      source.kernels, source.variables, source.optional_names, own_build()));
  Rewritten image;
  if (const std::optional<std::string> entry = cached.read()) {
    Archive([rest = std::string_view(*entry)](void* part, std::size_t bytes) mutable {
      rest.remove_prefix(rest.copy(static_cast<char*>(part), bytes));
    })(image);
    return image;
  }
  image = rewrite(source, device_target);
  std::string entry;
  Archive([&](const void* part, std::size_t bytes) { entry.append(static_cast<const char*>(part), bytes); })(image);
  cached.write(entry);
  return image;
}

}  // namespace doorbell::ptx
