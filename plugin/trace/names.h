// What a user would call the constructs, kernels and variables that events speak of.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "plugin/core/events.h"
#include "plugin/core/mutex.h"

struct Dwfl;

namespace doorbell::trace {

/// Made once for each distinct construct or kernel, and never moved.
struct Name {
  std::size_t index;  ///< From 0, for tables.
  std::string text;   ///< "target at heat.c:42 in solve", or a kernel's "solve (region 0)".
  std::string json;   ///< `text` as a JSON string that is also safe inside HTML.
  std::string function;
  std::string file;  ///< Empty where unknown.
  int line = 0;
};

/// `text` in quotes. Bytes that are not UTF-8 are replaced, and `<` is escaped so that it cannot end a script element.
std::string json_string(std::string_view text);

/// Undoes C++'s and Fortran's mangling, and what either compiler adds to the name of an outlined region.
std::string readable_symbol(std::string_view symbol);

/// The name in a MappingEvent, which Clang wraps in a location.
std::string variable_name(std::string_view name);

/// Any thread may call any member. Each answer is looked up once, in the program's symbols and debugging information.
class Names final : public Observer {
 public:
  Names() = default;
  Names(const Names&) = delete;
  ~Names() override;

  const Name& of_construct(const Origin& origin);
  const Name& of_kernel(std::string_view symbol);
  /// The variable with static storage that holds `address`; empty if there is none.
  std::string of_static_variable(const void* address);
  /// Another library may now be where one that was unloaded had been.
  void image_loaded(const ImageEvent& event) override;

 private:
  struct SiteKey {
    const void* return_address;
    const char* location;
    const char* routine;
    int kind;
    auto operator<=>(const SiteKey&) const = default;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Name describe(const ConstructSite& site);
  void locate(std::uintptr_t address, Name& name);
  Dwfl* process();
  const Name& intern(Name name);

  Mutex mutex_;
  Dwfl* process_ = nullptr;
  bool process_is_current_ = false;
  std::deque<Name> names_;
  std::unordered_map<std::string_view, const Name*> by_text_;
  std::map<SiteKey, const Name*> by_site_;
  std::unordered_map<std::string, const Name*, Hash, std::equal_to<>> by_kernel_;
};

}  // namespace doorbell::trace
