#include "plugin/images/ptx/support.h"

#include <algorithm>

#include "plugin/core/memory.h"
#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/needs.h"

namespace doorbell::ptx {
namespace {

/// Null unless the image has the function's body.
Definition* defined_function(Program& program, std::string_view name) {
  Definition* const function = program.find(name);
  const bool is_global = function != nullptr && (function->linkage == Definition::Linkage::visible ||
                                                 function->linkage == Definition::Linkage::weak);
  return is_global && function->kind == Definition::Kind::function ? function : nullptr;
}

/// Makes `name`, if the image has it with the right type, do nothing but call ours.
bool forward(Program& program, std::string_view name, std::string_view ours) {
  Definition* const function = defined_function(program, name);
  const Definition& replacement = program.at(ours);
  const auto same_width = [](const Parameter& a, const Parameter& b) {
    return !a.type.empty() && bits_of(a.type) == bits_of(b.type);
  };
  if (function == nullptr || !std::ranges::equal(function->parameters, replacement.parameters, same_width) ||
      function->result.has_value() != replacement.result.has_value())
    return false;

  Body body;
  std::vector<std::string> operands{function->result ? "%result" : ""};
  for (const Parameter& parameter : function->parameters) {
    operands.push_back(fmt::format("%argument{}", operands.size()));
    append(body, statements(".reg .{0} {1}; ld.param.{0} {1},[{2}];", parameter.type, operands.back(), parameter.name));
  }
  if (function->result) append(body, statements(".reg .{} %result;", function->result->type));
  body.push_back(make_call(replacement, std::move(operands)));
  if (function->result)
    append(body, statements("st.param.{} [{}],%result;", function->result->type, function->result->name));
  append(body, statements("ret;"));
  function->body = std::move(body);
  return true;
}

void redirect_calls(Definition& function, std::string_view from, std::string_view to) {
  for (Statement& statement : function.body)
    if (statement.calls(from)) statement.name = to;
}

}  // namespace

void replace_functions(Program& program, std::string_view prefix) {
  for (const std::string& name : program.names())
    if (name.starts_with(prefix)) forward(program, name.substr(prefix.size()), name);
}

void report_deaths(Program& program) {
  forward(program, "abort", "doorbell_abort");
  if (!forward(program, "_exit", "doorbell_exit")) forward(program, "exit", "doorbell_exit");
}

void prepare_entry(Program& program, Definition& kernel, std::uint32_t number) {
  Body& body = kernel.body;
  const auto start = std::ranges::find_if(body, [](const Statement& each) { return each.calls("gomp_nvptx_main"); });
  if (start == body.end() || kernel.parameters.size() != 3) {
    body.insert(body.begin(), make_call(program.at("doorbell_enter_kernel"), {"", std::to_string(number), "0"}));
    return;
  }
  Body entry = statements(".reg .u64 %stack_bytes; ld.param.u64 %stack_bytes,[{}];", kernel.parameters[2].name);
  entry.push_back(make_call(program.at("doorbell_enter_gcc_runtime"), {"", std::to_string(number), "%stack_bytes"}));
  body.insert(start, entry.begin(), entry.end());
}

std::string stream_output(Program& program, const Names& roots, const Requirements& requirements) {
  constexpr unsigned fewest_registers_for_a_call = 24;
  const std::string ours = "doorbell_vprintf";
  if (defined_function(program, "vprintf") != nullptr) return {};
  if (!program.reach(roots, [&](Definition& each) { redirect_calls(each, "vprintf", ours); }).contains(ours)) return {};

  Definition& limiter = program.at("doorbell_output_limiter");
  limiter.text = fmt::format(".maxnreg {}", fewest_registers_for_a_call);
  std::string text = program.print({ours, limiter.name}, requirements);
  program.at(ours).linkage = Definition::Linkage::external;
  program.at(ours).body.clear();
  return text;
}

// libgomp allocates through gomp_malloc, then newlib's __nvptx_malloc, then the driver's malloc. Only the calls that
// start a team get a chain of their own, since other memory may outlive the kernel.
void keep_teams_off_the_heap(Program& program) {
  Definition* const release = defined_function(program, "__nvptx_free");
  if (release == nullptr || defined_function(program, "gomp_malloc") == nullptr ||
      defined_function(program, "__nvptx_malloc") == nullptr)
    return;
  redirect_calls(*release, "free", "doorbell_arena_free");

  std::string next = "doorbell_arena_malloc";
  std::string_view replaced = "malloc";
  for (const std::string_view link : {"__nvptx_malloc", "gomp_malloc"}) {
    Definition copy = program.at(link);
    copy.name += "$arena";
    redirect_calls(copy, replaced, next);
    next = program.define(std::move(copy)).name;
    replaced = link;
  }
  for (const std::string_view starter : {"gomp_new_team", "gomp_new_icv"})
    if (Definition* const function = defined_function(program, starter)) redirect_calls(*function, replaced, next);
}

void make_room_for_simd_arguments(Definition& function) {
  const std::size_t bytes = round_up(frame_of(function.body).outgoing_bytes, 16);
  if (bytes == 0) return;
  const auto raise_number_after = [&](std::string& text, std::string_view lead) {
    const std::size_t found = text.find(lead);
    if (found == std::string::npos) return;
    const std::size_t start = found + lead.size();
    const std::size_t digits = std::min(text.find(']', start), text.size()) - start;
    if (const auto number = integer_of(std::string_view(text).substr(start, digits)))
      text.replace(start, digits, std::to_string(*number + bytes));
  };
  for (bool has_saved_stack = false; Statement & statement : function.body) {
    std::vector<std::string>& operands = statement.operands;
    if (statement.kind == Statement::Kind::directive) raise_number_after(statement.name, "%simtstack_ar[");
    if (operands.size() == 2) raise_number_after(operands[1], "%simtstack_ar+");
    if (has_saved_stack && statement.name == "sub.u64" && operands.size() == 3 && operands[0] == "%stack")
      raise_number_after(operands[2], "");
    has_saved_stack =
        statement.name == "st.u64" && operands.size() == 2 && operands[1] == "%stack" && operands[0].ends_with("+-8]");
  }
}

void check_stack(Program& program, Definition& function) {
  const Frame frame = frame_of(function.body);
  if (frame.bytes + frame.outgoing_bytes == 0 && !frame.grows) return;
  const Statement check = make_call(program.at("doorbell_check_stack"), {"", "%stack"});
  Edits edits;
  for (std::size_t index = 0; index < function.body.size(); ++index)
    if (const Statement& statement = function.body[index]; statement.has_result() && statement.operands[0] == "%stack")
      edits.replace(index, {statement, check});
  edits.apply(function.body);
}

}  // namespace doorbell::ptx
