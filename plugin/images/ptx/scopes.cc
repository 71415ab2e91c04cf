#include "plugin/images/ptx/scopes.h"

#include <algorithm>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

constexpr std::int64_t max_registers_per_declaration = 1 << 16;

class Flattener {
 public:
  Declarations run(Body& body) {
    for (Statement& statement : body) {
      if (statement.kind == Statement::Kind::open) {
        scopes_.push_back({fmt::format("$s{}", ++blocks_), {}});
      } else if (statement.kind == Statement::Kind::close) {
        if (scopes_.size() > 1) scopes_.pop_back();
      } else if (statement.kind == Statement::Kind::directive) {
        declare(statement);
      } else {
        add(std::move(statement));
      }
    }
    append(head_, std::move(code_));
    body = std::move(head_);
    return std::move(declarations_);
  }

 private:
  struct Meaning {
    std::string name;
    bool is_pair;
  };
  struct Scope {
    std::string suffix;
    std::map<std::string, Meaning, std::less<>> names;
  };

  const std::string& introduce(std::string_view name, bool is_pair) {
    Scope& scope = scopes_.back();
    std::string unique = fmt::format("{}{}{}", is_register(name) ? "" : "%", name, scope.suffix);
    return (scope.names[std::string(name)] = {std::move(unique), is_pair}).name;
  }

  void declare_register(std::string_view name, std::string_view type, bool is_pair) {
    const std::string& unique = introduce(name, is_pair);
    for (const std::string& each : is_pair ? std::vector{unique + "$x", unique + "$y"} : std::vector{unique}) {
      declarations_.registers[each] = width_of(type);
      head_.push_back({.kind = Statement::Kind::directive, .name = fmt::format(".reg .{} {}", type, each)});
    }
  }

  void declare_registers(std::string_view text) {
    if (text.find(".v4") != std::string_view::npos) fail<Unsupported>("cannot follow '{}'", text);
    std::string_view type = text.substr(text.rfind('.') + 1);
    type = type.substr(0, std::ranges::find_if_not(type, is_word_character) - type.begin());
    const bool is_pair = text.find(".v2") != std::string_view::npos;
    for_each_word(text, [&](std::string_view name) {
      const std::string_view rest(name.end(), text.end());
      if (!rest.starts_with('<')) return declare_register(name, type, is_pair);
      const std::int64_t count = integer_of(rest.substr(1, rest.find('>') - 1)).value_or(-1);
      if (count < 0 || count > max_registers_per_declaration) fail<Unsupported>("cannot follow '{}'", text);
      for (std::int64_t i = 0; i < count; ++i) declare_register(fmt::format("{}{}", name, i), type, is_pair);
    });
  }

  void declare(Statement& directive) {
    if (directive.name.starts_with(".reg")) return declare_registers(directive.name);
    if (directive.name.starts_with(".pragma") || directive.name.starts_with(".loc "))
      return code_.push_back(std::move(directive));
    if (!directive.name.starts_with(".local")) fail<Unsupported>("cannot follow '{}'", directive.name);
    replace_words(directive.name, [&](std::string_view name) {
      return std::optional(*declarations_.frames.insert(introduce(name, false)).first);
    });
    head_.push_back(std::move(directive));
  }

  const Meaning* meaning_of(std::string_view word) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope)
      if (const auto found = scope->names.find(word); found != scope->names.end()) return &found->second;
    return nullptr;
  }

  void rename(std::string& text) const {
    const std::size_t dot = text.find('.');
    if (const Meaning* const whole = meaning_of(std::string_view(text).substr(0, dot)); whole && whole->is_pair) {
      text = dot == std::string::npos ? fmt::format("{{{0}$x,{0}$y}}", whole->name)
                                      : fmt::format("{}${}", whole->name, text.substr(dot + 1));
      return;
    }
    replace_words(text, [&](std::string_view word) {
      const Meaning* const meaning = meaning_of(word);
      if (meaning != nullptr && meaning->is_pair) fail<Unsupported>("cannot follow '{}'", text);
      return meaning != nullptr ? std::optional(meaning->name) : std::nullopt;
    });
  }

  void add(Statement statement) {
    rename(statement.guard);
    for (std::string& operand : statement.operands) rename(operand);
    if (!statement.name.starts_with("mov.v2.")) return code_.push_back(std::move(statement));

    const std::vector<std::string> to = elements_of(statement.operands.at(0));
    const std::vector<std::string> from = elements_of(statement.operands.at(1));
    if (to.size() != 2 || from.size() != 2 || to[0] == from[1]) fail<Unsupported>("cannot split a move of a pair");
    for (const std::size_t half : {0, 1})
      code_.push_back({.kind = statement.kind,
                       .guard = statement.guard,
                       .name = fmt::format("mov.{}", statement.type()),
                       .operands = {to[half], from[half]}});
  }

  std::vector<Scope> scopes_{1};
  std::size_t blocks_ = 0;
  Declarations declarations_;
  Body head_;
  Body code_;
};

}  // namespace

Declarations flatten_scopes(Body& body) { return Flattener().run(body); }

}  // namespace doorbell::ptx
