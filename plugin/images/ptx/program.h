#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {

using Names = std::set<std::string, std::less<>>;

/// Whether the definition is from plugin/device.
inline bool is_ours(std::string_view name) {
  return name.starts_with("doorbell_") || name.starts_with("_ZN8doorbell6device");
}

/// Several PTX texts linked into one namespace. A definition is parsed when it is first asked for, and stays where it
/// is from then on. The texts must outlive this.
class Program {
 public:
  explicit Program(std::span<const std::string_view> texts);

  const Requirements& requirements() const { return requirements_; }

  /// Null if there is none. What only the driver defines, such as `vprintf`, is found as an external declaration.
  Definition* find(std::string_view name);
  Definition& at(std::string_view name);
  /// Replaces any of the same name.
  Definition& define(Definition definition);

  /// What the first text that defines `name` calls so: local names change where they collide.
  std::string linked_name(std::string_view name) const;
  std::vector<std::string> names() const;

  /// The definitions that `definition` names, by calling them or otherwise.
  std::vector<std::string_view> references(const Definition& definition) const;
  /// `roots` and all that they lead to. `enter` sees each first, and may change it.
  Names reach(const Names& roots, const std::function<void(Definition&)>& enter = {});

  /// One text with all that `roots` lead to. The host can look up its kernels and its variables in global memory.
  std::string print(const Names& roots, const Requirements& requirements);

 private:
  using Renames = std::map<std::string_view, std::string, std::less<>>;

  struct Entry {
    Object::Item item;
    std::size_t object;
    std::optional<Definition> parsed;
  };

  void link_globals(const std::vector<Object>& objects);
  void link_locals(const std::vector<Object>& objects);
  void link_aliases(const std::vector<Object>& objects);
  void print_variable(const Definition& variable, std::map<std::string_view, bool>& printed, std::string& out);

  Requirements requirements_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::vector<Renames> renames_;  ///< Per text.
};

}  // namespace doorbell::ptx
