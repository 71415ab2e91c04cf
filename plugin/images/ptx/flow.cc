#include "plugin/images/ptx/flow.h"

#include <algorithm>

namespace doorbell::ptx {

Flow::Flow(const Body& body) : body_(body), successors_(body.size()), predecessors_(body.size()) {
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    const auto note = [&](std::string_view text, bool writes) {
      for_each_word(text, [&](std::string_view word) {
        if (is_register(word)) (writes ? uses_[word].writers : uses_[word].readers).push_back(index);
      });
    };
    if (statement.kind == Statement::Kind::label) labels_[statement.name] = index;
    if (statement.calls_indirectly()) note(statement.name, false);
    note(statement.guard, false);
    for (std::size_t i = 0; i < statement.operands.size(); ++i)
      note(statement.operands[i], i == 0 && statement.has_result());
  }

  for (std::size_t index = 0; index < body.size(); ++index) {
    const auto connect = [&](std::size_t next) {
      successors_[index].push_back(next);
      predecessors_[next].push_back(index);
    };
    const std::string_view op = body[index].operation();
    const bool jumps = op == "bra" || op == "ret" || op == "exit" || op == "trap";
    if (op == "brx") fail<Unsupported>("a branch is indirect");
    if (op == "bra") connect(label(body[index].operands.at(0)));
    if ((!jumps || !body[index].guard.empty()) && index + 1 < body.size()) connect(index + 1);
  }
}

const Flow::Uses& Flow::uses(std::string_view name) const {
  static const Uses* const none = new Uses;
  const auto found = uses_.find(name);
  return found == uses_.end() ? *none : found->second;
}

const Statement* Flow::only_writer(std::string_view name) const {
  const std::span<const std::size_t> all = writers(name);
  return all.size() == 1 && body_[all[0]].guard.empty() ? &body_[all[0]] : nullptr;
}

std::optional<std::size_t> Flow::nearest_writer(std::string_view name, std::size_t index) const {
  for (std::size_t next = index; next != 0 && body_[next - 1].kind != Statement::Kind::label; --next)
    if (std::ranges::binary_search(writers(name), next - 1)) return next - 1;
  return std::nullopt;
}

std::size_t Flow::label(std::string_view name) const {
  const auto found = labels_.find(name);
  if (found == labels_.end()) fail<Unsupported>("the label {} is missing", name);
  return found->second;
}

std::vector<bool> Flow::search(const Edges& edges, std::size_t start, const Test& blocks) const {
  std::vector<bool> found(body_.size());
  for (std::vector<std::size_t> pending{start}; !pending.empty();) {
    const std::size_t index = pending.back();
    pending.pop_back();
    for (const std::size_t next : edges.at(index)) {
      if (found[next] || (blocks && blocks(body_[next]))) continue;
      found[next] = true;
      pending.push_back(next);
    }
  }
  return found;
}

std::vector<bool> Flow::after(std::size_t start, const Test& blocks) const {
  return search(successors_, start, blocks);
}

std::vector<bool> Flow::before(std::size_t end) const { return search(predecessors_, end, {}); }

bool Flow::has_short_cut(std::size_t start, const Test& cheap, const Test& ends) const {
  bool found = false;
  after(start, [&](const Statement& each) {
    found = found || ends(each);
    return found || (each.kind == Statement::Kind::label ? in_loop(label(each.name), ends) : !cheap(each));
  });
  return found;
}

void return_to(std::string_view label, const Body& body, Edits& edits) {
  for (std::size_t index = 0; index < body.size(); ++index)
    if (const Statement& statement = body[index]; is_return(statement))
      edits.replace(
          index, {{.kind = statement.kind, .guard = statement.guard, .name = "bra", .operands = {std::string(label)}}});
}

void Edits::apply(Body& body) {
  if (empty()) return;
  Body edited;
  edited.reserve(body.size());
  for (std::size_t index = 0; index < body.size(); ++index) {
    if (const auto replacement = replacements_.find(index); replacement != replacements_.end())
      append(edited, std::move(replacement->second));
    else
      edited.push_back(std::move(body[index]));
  }
  body = std::move(edited);
  replacements_.clear();
}

}  // namespace doorbell::ptx
