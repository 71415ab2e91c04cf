#include "plugin/images/ptx/program.h"

#include <algorithm>

namespace doorbell::ptx {
namespace {

using Linkage = Definition::Linkage;

template <class Map>
void rename_words(std::string& text, const Map& renames) {
  replace_words(text, [&](std::string_view word) {
    const auto found = is_register(word) ? renames.end() : renames.find(word);
    return found != renames.end() ? std::optional(found->second) : std::nullopt;
  });
}

/// Visits the texts that may name other definitions.
template <class Owner, class Visit>
void for_each_mention(Owner& definition, Visit visit) {
  if (definition.kind == Definition::Kind::variable) visit(definition.text);
  for (auto& statement : definition.body) {
    if (statement.kind == Statement::Kind::call) visit(statement.name);
    for (auto& operand : statement.operands) visit(operand);
  }
}

}  // namespace

Program::Program(std::span<const std::string_view> texts) : renames_(texts.size()) {
  std::vector<Object> objects;
  for (const std::string_view text : texts) {
    objects.push_back(split_object(text));
    requirements_.version = std::max(requirements_.version, objects.back().requirements.version);
    requirements_.target = std::max(requirements_.target, objects.back().requirements.target);
  }
  link_globals(objects);
  link_locals(objects);
  link_aliases(objects);
}

void Program::link_globals(const std::vector<Object>& objects) {
  for (const Linkage strength : {Linkage::visible, Linkage::weak})
    for (std::size_t object = 0; object < objects.size(); ++object)
      for (const Object::Item& item : objects[object].items) {
        if (item.linkage != strength) continue;
        const bool is_new = entries_.try_emplace(std::string(item.name), item, object).second;
        if (!is_new && strength == Linkage::visible) fail<Unsupported>("{} is defined twice", item.name);
      }
}

void Program::link_locals(const std::vector<Object>& objects) {
  // What a text declares and does not define is another text's or the driver's, and keeps its name.
  for (std::size_t object = 0; object < objects.size(); ++object) {
    std::set<std::string_view> own;
    for (const Object::Item& item : objects[object].items)
      if (item.linkage == Linkage::local) own.insert(item.name);
    for (const Object::Item& item : objects[object].items)
      if (item.linkage == Linkage::external && !own.contains(item.name))
        entries_.try_emplace(std::string(item.name), item, object);
  }
  for (std::size_t object = 0; object < objects.size(); ++object)
    for (const Object::Item& item : objects[object].items) {
      if (item.linkage != Linkage::local) continue;
      std::string name(item.name);
      if (entries_.contains(name)) renames_[object][item.name] = name = fmt::format("{}$in{}", name, object);
      entries_.try_emplace(std::move(name), item, object);
    }
}

void Program::link_aliases(const std::vector<Object>& objects) {
  for (std::size_t object = 0; object < objects.size(); ++object)
    for (const auto& [alias, original] : objects[object].aliases) {
      std::string target(original);
      rename_words(target, renames_[object]);
      const auto declared = entries_.find(alias);
      if (declared != entries_.end() && declared->second.item.linkage != Linkage::external)
        fail<Unsupported>("the alias {} has a definition too", alias);
      if (declared != entries_.end()) entries_.erase(declared);
      for (Renames& renames : renames_) renames.try_emplace(alias, target);
    }
}

Definition* Program::find(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  if (!entry.parsed) {
    entry.parsed = parse_definition(entry.item);
    entry.parsed->name = name;
    if (const Renames& renames = renames_[entry.object]; !renames.empty())
      for_each_mention(*entry.parsed, [&](std::string& text) { rename_words(text, renames); });
  }
  return &*entry.parsed;
}

Definition& Program::at(std::string_view name) {
  Definition* const definition = find(name);
  if (definition == nullptr) fail<Unsupported>("{} is not declared", name);
  return *definition;
}

Definition& Program::define(Definition definition) {
  Entry& entry = entries_[definition.name];
  return *(entry.parsed = std::move(definition));
}

std::string Program::linked_name(std::string_view name) const {
  const auto plain = entries_.find(name);
  const bool is_defined = plain != entries_.end() && plain->second.item.linkage != Linkage::external;
  for (std::size_t object = 0; object < (is_defined ? plain->second.object : renames_.size()); ++object)
    if (const auto renamed = renames_[object].find(name); renamed != renames_[object].end()) return renamed->second;
  return std::string(name);
}

std::vector<std::string> Program::names() const {
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(name);
  return all;
}

std::vector<std::string_view> Program::references(const Definition& definition) const {
  std::vector<std::string_view> names;
  for_each_mention(definition, [&](const std::string& text) {
    for_each_word(text, [&](std::string_view word) {
      if (is_register(word) || word == definition.name) return;
      if (const auto found = entries_.find(word); found != entries_.end()) names.push_back(found->first);
    });
  });
  return names;
}

Names Program::reach(const Names& roots, const std::function<void(Definition&)>& enter) {
  Names reached = roots;
  for (std::vector<std::string_view> pending(roots.begin(), roots.end()); !pending.empty();) {
    Definition& definition = at(pending.back());
    pending.pop_back();
    if (enter) enter(definition);
    for (const std::string_view name : references(definition))
      if (reached.emplace(name).second) pending.push_back(name);
  }
  return reached;
}

/// After the variables that its initialiser names.
void Program::print_variable(const Definition& variable, std::map<std::string_view, bool>& printed, std::string& out) {
  struct Step {
    const Definition* variable;
    bool expanded;
  };
  for (std::vector<Step> steps{{&variable, false}}; !steps.empty();) {
    const Step step = steps.back();
    steps.pop_back();
    if (step.expanded) {
      print_definition(*step.variable, out);
      printed[step.variable->name] = true;
    } else if (const auto [seen, is_new] = printed.try_emplace(step.variable->name, false); is_new) {
      steps.push_back({step.variable, true});
      for (const std::string_view name : references(*step.variable))
        if (at(name).kind == Definition::Kind::variable) steps.push_back({&at(name), false});
    } else if (!seen->second) {
      fail<Unsupported>("the initialiser of {} leads back to it", step.variable->name);
    }
  }
}

std::string Program::print(const Names& roots, const Requirements& requirements) {
  std::vector<const Definition*> functions;
  std::vector<const Definition*> variables;
  for (const std::string& name : reach(roots)) {
    Definition& definition = at(name);
    const bool is_variable = definition.kind == Definition::Kind::variable;
    const bool is_shown = definition.kind == Definition::Kind::kernel || roots.contains(name) ||
                          (is_variable && definition.text.starts_with(".global"));
    if (definition.linkage != Linkage::external) definition.linkage = is_shown ? Linkage::visible : Linkage::local;
    (is_variable ? variables : functions).push_back(&definition);
  }

  std::string out = fmt::format(".version {}.{}\n.target sm_{}\n.address_size 64\n", requirements.version / 10,
                                requirements.version % 10, requirements.target);
  for (const Definition* const function : functions) print_prototype(*function, out);
  std::map<std::string_view, bool> printed;
  for (const Definition* const variable : variables) print_variable(*variable, printed, out);
  for (const Definition* const function : functions)
    if (function->linkage != Linkage::external) print_definition(*function, out);
  return out;
}

}  // namespace doorbell::ptx
