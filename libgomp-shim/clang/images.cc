// Registration: each executable and shared library hands over its device code and its table of entries.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "libgomp-shim/clang/abi.h"
#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/clang/narration.h"
#include "libgomp-shim/clang/target_task.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/core/fatal_signal.h"
#include "plugin/images/clang_entries.h"
#include "plugin/images/clang_image.h"
#include "plugin/trace/ompt.h"

namespace doorbell::clang {
namespace {

using clang_table::Clang19Entry;
using clang_table::Entry;
using clang_table::requires_shared_memory;

/// OpenMP wants these of every compilation unit or of none.
constexpr std::array<std::pair<std::uint64_t, const char*>, 3> common_requirements{
    {{0x2, "reverse_offload"}, {0x4, "unified_address"}, {requires_shared_memory, "unified_shared_memory"}}};

template <class T>
std::span<const T> table_of(const BinaryDescriptor& descriptor) {
  return {reinterpret_cast<const T*>(descriptor.entries_begin),
          (descriptor.entries_end - descriptor.entries_begin) / sizeof(T)};
}

std::vector<Entry> read_entries(const BinaryDescriptor& descriptor) {
  // An old entry for `requires` starts with a zero too, but a pointer follows it.
  const std::span<const Entry> table = table_of<Entry>(descriptor);
  const bool is_new = !table.empty() && descriptor.entries_begin + table.size_bytes() == descriptor.entries_end &&
                      std::ranges::all_of(table, [](const Entry& entry) {
                        return entry.zero == 0 && entry.version <= Entry::known_version && entry.language != 0;
                      });
  if (is_new) return {table.begin(), table.end()};
  if ((descriptor.entries_end - descriptor.entries_begin) % sizeof(Clang19Entry) != 0)
    fail("the program's table of offload entries is in none of the layouts of Clang 19 to 22");

  std::vector<Entry> entries;
  for (const Clang19Entry& old : table_of<Clang19Entry>(descriptor))
    entries.push_back({0, Entry::known_version, Entry::openmp, old.flags, old.host, old.name, old.bytes, old.data, {}});
  return entries;
}

struct Loaded final : mapping::LoadedImage, ClangImage {
  using ClangImage::ClangImage;
};

class ProgramImage final : public mapping::Image {
 public:
  explicit ProgramImage(const BinaryDescriptor& descriptor) {
    for (const DeviceImage& image : std::span(descriptor.images, descriptor.image_count))
      codes_.emplace_back(std::string_view(image.begin, image.end));
    for (const Entry& entry : read_entries(descriptor))
      if (entry.language == Entry::openmp) add(entry);
  }

  const mapping::Requirements& requirements() const { return requirements_; }

  bool has_code_for(Architecture architecture) const override {
    return std::ranges::any_of(codes_, [&](const ClangCode& code) {
      // What no back end loads is offered to every GPU, so that the mismatch is explained.
      return code.architecture ? code.architecture == architecture : architecture != Architecture::host;
    });
  }

  std::optional<std::string> mismatch(const DeviceInfo& device) const override {
    return clang_code_mismatch(codes_, device);
  }

  std::unique_ptr<mapping::LoadedImage> load(mapping::Target& target) override {
    Device& device = target.device();
    auto loaded = std::make_unique<Loaded>(device, *best_clang_code(codes_, device.info()), entries_,
                                           ClangLoadOptions{.device_number = target.number(),
                                                            .device_count = mapping::device_count(),
                                                            .shared_memory = requirements_.shared_memory});
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const ClangEntry& entry = entries_[i];
      if (const Kernel* const kernel = loaded->kernel(i)) target.add_kernel(entry.host, *kernel);
      // A function is mapped so that a pointer to it is translated, and may be shorter than the entry says.
      const std::size_t bytes = entry.kind == ClangEntry::Kind::indirect ? 1 : entry.bytes;
      if (loaded->address(i) != 0) target.add_variable(address_of(entry.host), {loaded->address(i), bytes});
    }
    return loaded;
  }

 private:
  /// A `link` variable needs nothing special: its entry is a pointer, which each construct that maps it attaches.
  void add(const Entry& entry) {
    if ((entry.flags & clang_table::requirements) != 0) {
      for (const auto& [bit, clause] : common_requirements)
        if (((required_.value_or(entry.data) ^ entry.data) & bit) != 0)
          fail("only some of the program's files have `#pragma omp requires {}`", clause);
      required_ = entry.data;
      requirements_.shared_memory = (entry.data & requires_shared_memory) != 0;
    } else if (entry.host) {
      const bool is_indirect = (entry.flags & (clang_table::indirect | clang_table::virtual_table)) != 0;
      const auto data_kind = is_indirect ? ClangEntry::Kind::indirect : ClangEntry::Kind::variable;
      entries_.push_back(
          {entry.bytes == 0 ? ClangEntry::Kind::kernel : data_kind, entry.name, entry.host, entry.bytes});
    }
  }

  std::vector<ClangCode> codes_;
  std::vector<ClangEntry> entries_;
  std::optional<std::uint64_t> required_;
  mapping::Requirements requirements_{.managed_memory_suffices = true};
};

struct Registered {
  std::mutex mutex;
  std::map<const BinaryDescriptor*, ProgramImage> images;
};

/// Never destroyed, since libraries unregister from exit handlers.
Registered& registered() {
  static auto* const all = new Registered;
  return *all;
}

}  // namespace

DOORBELL_ENTRY void __tgt_register_lib(const BinaryDescriptor* descriptor) {
  guarded([&] {
    abort_on_fatal_errors();
    TargetTask::take_over();
    start_narration();
    trace::connect_to_libomp_tool();
    std::unique_lock lock(registered().mutex);
    const auto [place, is_new] = registered().images.try_emplace(descriptor, *descriptor);
    lock.unlock();
    if (is_new) mapping::add_image(place->second, place->second.requirements());
    // Tools count on hearing of the devices before `main`. That starts none of them.
    for (int number = 0; trace::tool_awaits_devices() && number < mapping::device_count(); ++number)
      trace::introduce_to_tool(mapping::numbered_device(number), number);
  });
}

DOORBELL_ENTRY void __tgt_unregister_lib(const BinaryDescriptor* descriptor) {
  guarded([&] {
    std::unique_lock lock(registered().mutex);
    auto image = registered().images.extract(descriptor);
    lock.unlock();
    if (image) mapping::remove_image(image.mapped());
    TargetTask::forget_routines();
  });
}

}  // namespace doorbell::clang
