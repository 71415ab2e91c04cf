#include "plugin/images/ptx/parser.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

namespace doorbell::ptx {
namespace {

constexpr std::size_t npos = std::string_view::npos;

constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Reads through text, stepping over comments and strings.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  /// False at the end.
  bool advance_to_token() {
    while (!rest_.empty()) {
      const std::size_t skipped = is_space(rest_.front()) ? 1 : comment_length(0);
      if (skipped == 0) break;
      rest_.remove_prefix(skipped);
    }
    return !rest_.empty();
  }

  std::string_view rest() const { return rest_; }

  bool accept(std::string_view token) {
    if (!advance_to_token() || !rest_.starts_with(token)) return false;
    if (is_word_character(token.back()) && rest_.size() > token.size() && is_word_character(rest_[token.size()]))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view word() {
    advance_to_token();
    return take(std::ranges::find_if_not(rest_, is_word_character) - rest_.begin());
  }

  std::string_view line() { return take(std::min(rest_.find('\n'), rest_.size())); }

  /// Takes everything before the first of `stops` that is outside braces, and leaves that.
  std::string_view until(std::string_view stops) {
    for (std::size_t at = 0, depth = 0; at < rest_.size(); ++at) {
      const char c = rest_[at];
      if (is_word_character(c)) continue;
      if (depth == 0 && stops.find(c) != npos) return take(at);
      if (c == '{') ++depth;
      if (c == '}' && depth-- == 0) break;
      if (c == '"') at = std::min(rest_.find('"', at + 1), rest_.size());
      if (c == '/') at += std::max<std::size_t>(comment_length(at), 1) - 1;
    }
    fail<Unsupported>("expected one of '{}' after '{}'", stops, rest_.substr(0, 40));
  }

  /// As `until`, and consumes the stop.
  std::string_view through(std::string_view stops) {
    const std::string_view taken = until(stops);
    rest_.remove_prefix(1);
    return taken;
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::size_t comment_length(std::size_t at) const {
    const std::string_view from = rest_.substr(at);
    if (from.starts_with("//")) return std::min(from.find('\n'), from.size());
    if (from.starts_with("/*")) return std::min(from.find("*/", 2), from.size() - 2) + 2;
    return 0;
  }

  std::string_view rest_;
};

unsigned number_in(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_of("0123456789"), word.size()));
  unsigned number = 0;
  std::from_chars(word.begin(), word.end(), number);
  return number;
}

/// mkoffload writes its own texts with no space between directives.
Requirements read_preamble(Cursor& cursor) {
  Requirements requirements;
  if (cursor.accept(".version")) requirements.version = 10 * number_in(cursor.word());
  if (cursor.accept(".")) requirements.version += number_in(cursor.word());
  if (cursor.accept(".target")) requirements.target = number_in(cursor.word());
  while (cursor.accept(",")) cursor.word();
  if (requirements.version == 0 || requirements.target == 0) fail<Unsupported>("the text has no .version and .target");
  return requirements;
}

Definition::Linkage read_linkage(Cursor& cursor) {
  if (cursor.accept(".visible")) return Definition::Linkage::visible;
  if (cursor.accept(".weak") || cursor.accept(".common")) return Definition::Linkage::weak;
  return cursor.accept(".extern") ? Definition::Linkage::external : Definition::Linkage::local;
}

std::string_view first_word(std::string_view declaration) {
  std::string_view name;
  for_each_word(declaration.substr(0, declaration.find_first_of("[=")), [&](std::string_view word) {
    if (name.empty()) name = word;
  });
  if (name.empty()) fail<Unsupported>("'{}' declares nothing", declaration.substr(0, 40));
  return name;
}

Object::Item read_item(Cursor& cursor) {
  Object::Item item{.kind = Definition::Kind::variable, .linkage = read_linkage(cursor), .name = {}, .text = {}};
  const bool is_kernel = cursor.accept(".entry");
  if (!is_kernel && !cursor.accept(".func")) {
    item.text = trimmed(cursor.through(";"));
    item.name = first_word(item.text);
    return item;
  }
  item.kind = is_kernel ? Definition::Kind::kernel : Definition::Kind::function;
  const std::string_view start = cursor.rest();
  if (cursor.accept("(")) cursor.through(")");
  item.name = cursor.word();
  cursor.until(";{");
  if (cursor.accept("{"))
    cursor.through("}");
  else if (cursor.accept(";"))
    item.linkage = Definition::Linkage::external;
  item.text = start.substr(0, start.size() - cursor.rest().size());
  return item;
}

/// Splits at the commas outside brackets.
std::vector<std::string> split_list(std::string_view text, bool keep_spaces) {
  std::vector<std::string> parts;
  int depth = 0;
  for (const char c : trimmed(text)) {
    if (parts.empty()) parts.emplace_back();
    depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
    if (c == ',' && depth == 0)
      parts.emplace_back();
    else if (keep_spaces || !is_space(c))
      parts.back() += c;
  }
  return parts;
}

Parameter parse_parameter(std::string_view declaration) {
  declaration = trimmed(declaration);
  const std::string_view name = first_word(declaration);
  const std::string_view before = trimmed(declaration.substr(0, name.data() - declaration.data()));
  const std::string_view type = declaration.ends_with(']') ? "" : before.substr(before.rfind('.') + 1);
  return {std::string(declaration), std::string(name), std::string(type)};
}

/// Of the operations that some rewrite looks into.
std::size_t least_operands(std::string_view operation) {
  static constexpr std::pair<std::string_view, std::size_t> counts[] = {
      {"bra", 1}, {"ld", 2},  {"st", 2},  {"mov", 2}, {"cvt", 2},  {"add", 3},  {"sub", 3}, {"mul", 3},
      {"div", 3}, {"rem", 3}, {"min", 3}, {"max", 3}, {"setp", 3}, {"atom", 3}, {"mad", 4}, {"fma", 4}};
  const auto* const found = std::ranges::find(counts, operation, &std::pair<std::string_view, std::size_t>::first);
  return found != std::end(counts) ? found->second : 0;
}

Statement parse_instruction(Cursor& cursor) {
  Statement instruction{.kind = Statement::Kind::instruction};
  if (cursor.accept("@")) {
    instruction.guard = cursor.accept("!") ? "!" : "";
    instruction.guard += cursor.word();
    cursor.advance_to_token();
  }
  const std::string_view text = cursor.through(";");
  const auto opcode_length = static_cast<std::size_t>(std::ranges::find_if(text, is_space) - text.begin());
  instruction.name = text.substr(0, opcode_length);
  instruction.operands = split_list(text.substr(opcode_length), false);
  const std::size_t least = least_operands(instruction.operation());
  if (instruction.operands.size() < least || (least > 1 && instruction.type() == instruction.name))
    fail<Unsupported>("'{}' is incomplete", text.substr(0, 40));
  return instruction;
}

/// Folds each `.param` declaration, with its store or its load, into the call that it serves.
class CallFolder {
 public:
  explicit CallFolder(Body& body) : body_(body) {}

  void add(Statement statement) {
    if (statement.kind == Statement::Kind::directive && statement.name.starts_with(".param")) {
      declare(parse_parameter(statement.name));
    } else if (Passed* const argument = accessed(statement, "st.param", 0)) {
      argument->value = statement.operands[1];
    } else if (accessed(statement, "ld.param", 1) != nullptr) {
      if (!last_call_) fail<Unsupported>("a result is read before its call");
      body_[*last_call_].operands[0] = statement.operands[0];
    } else if (statement.operation() == "call") {
      last_call_ = body_.size();
      body_.push_back(fold(statement));
    } else {
      body_.push_back(std::move(statement));
    }
  }

 private:
  struct Passed {
    std::string type;
    std::string value;
  };

  /// "%P<2>" declares %P0 and %P1.
  void declare(const Parameter& parameter) {
    constexpr unsigned max_count = 64;
    if (parameter.type.empty()) fail<Unsupported>("a call passes an aggregate");
    const std::size_t count = parameter.declaration.find('<');
    if (count == npos) passed_[parameter.name] = {.type = parameter.type, .value = {}};
    for (unsigned i = 0; count != npos && i < std::min(number_in(parameter.declaration.substr(count)), max_count); ++i)
      passed_[parameter.name + std::to_string(i)] = {.type = parameter.type, .value = {}};
  }

  Passed* accessed(const Statement& statement, std::string_view opcode, std::size_t address) {
    if (statement.operands.size() != 2 || !statement.name.starts_with(opcode)) return nullptr;
    const auto found = passed_.find(Address(statement.operands[address]).base);
    if (found == passed_.end()) return nullptr;
    if (statement.type().empty() || !found->second.type.ends_with(bits_of(statement.type())))
      fail<Unsupported>("a call passes part of a word");
    return &found->second;
  }

  const Passed& passed(const std::string& name) const {
    const auto found = passed_.find(name);
    if (found == passed_.end()) fail<Unsupported>("a call passes {}, which is not a parameter", name);
    return found->second;
  }

  Statement fold(const Statement& raw) const {
    Statement call{.kind = Statement::Kind::call, .guard = raw.guard, .operands = {""}, .types = {""}};
    for (const std::string& operand : raw.operands) {
      if (!operand.starts_with('(')) {
        (call.name.empty() ? call.name : call.prototype) = operand;
        continue;
      }
      for (const std::string& name : split_list(operand.substr(1, operand.size() - 2), false)) {
        if (call.name.empty()) {
          call.types[0] = passed(name).type;
        } else {
          call.operands.push_back(passed(name).value.empty() ? "0" : passed(name).value);
          call.types.push_back(passed(name).type);
        }
      }
    }
    return call;
  }

  Body& body_;
  std::unordered_map<std::string, Passed> passed_;
  std::optional<std::size_t> last_call_;
};

}  // namespace

Requirements read_requirements(std::string_view text) {
  Cursor cursor(text);
  return read_preamble(cursor);
}

Object split_object(std::string_view text) {
  Cursor cursor(text);
  Object object{.requirements = read_preamble(cursor), .items = {}, .aliases = {}};
  while (cursor.advance_to_token()) {
    // The driver is not asked for debugging information, so it would ignore the same lines.
    if (cursor.accept(".address_size")) {
      cursor.word();
    } else if (cursor.accept(".file")) {
      cursor.through("\"");
      cursor.through("\"");
    } else if (cursor.accept(".section")) {
      cursor.through("{");
      cursor.through("}");
    } else if (cursor.accept(".alias")) {
      const std::string_view alias = trimmed(cursor.through(","));
      object.aliases.emplace_back(alias, trimmed(cursor.through(";")));
    } else {
      object.items.push_back(read_item(cursor));
    }
  }
  return object;
}

Definition parse_definition(const Object::Item& item) {
  Definition definition;
  definition.kind = item.kind;
  definition.linkage = item.linkage;
  definition.name = item.name;
  if (item.kind == Definition::Kind::variable) {
    definition.text = item.text;
    return definition;
  }
  Cursor cursor(item.text);
  if (cursor.accept("(")) definition.result = parse_parameter(cursor.through(")"));
  cursor.word();
  if (cursor.accept("("))
    for (const std::string& declaration : split_list(cursor.through(")"), true))
      definition.parameters.push_back(parse_parameter(declaration));
  cursor.advance_to_token();
  definition.text = trimmed(cursor.until(";{"));
  if (cursor.accept("{")) definition.body = parse_statements(cursor.through("}"));
  return definition;
}

Body parse_statements(std::string_view text) {
  Body body;
  CallFolder folder(body);
  for (Cursor cursor(text); cursor.advance_to_token();) {
    Cursor ahead = cursor;
    const std::string_view word = ahead.word();
    if (!word.empty() && ahead.accept(":")) {
      folder.add({.kind = Statement::Kind::label, .name = std::string(word)});
      cursor = ahead;
    } else if (cursor.accept("{")) {
      folder.add({.kind = Statement::Kind::open});
    } else if (cursor.accept("}")) {
      folder.add({.kind = Statement::Kind::close});
    } else if (cursor.accept(".loc")) {
      cursor.line();
    } else if (cursor.rest().starts_with('.')) {
      folder.add({.kind = Statement::Kind::directive, .name = std::string(cursor.through(";"))});
    } else {
      folder.add(parse_instruction(cursor));
    }
  }
  return body;
}

}  // namespace doorbell::ptx
