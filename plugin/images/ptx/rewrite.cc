#include "plugin/images/ptx/rewrite.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/device/ptx_texts.h"
#include "plugin/images/ptx/inliner.h"
#include "plugin/images/ptx/lean.h"
#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/support.h"
#include "plugin/images/ptx/trunk_calls.h"

namespace doorbell::ptx {
namespace {

/// Our code adds doubles atomically. It asks for no more, since from sm_70 the driver lets a warp's lanes drift apart.
constexpr unsigned our_target = 60;
/// Older shuffles and votes cannot be mixed with ours. The linker marks its tables of constructors as older too.
constexpr unsigned oldest_version = 60;

class Rewriter {
 public:
  Rewriter(const Source& source, std::span<const std::string_view> texts)
      : program_(texts), result_(unchanged(source, "")) {
    roots_.insert(source.kernels.begin(), source.kernels.end());
    for (std::string& variable : result_.variables) roots_.insert(variable = program_.linked_name(variable));
    for (const std::string& name : enabled(Optimisation::pruning) ? source.optional_names : program_.names())
      if (!is_ours(name) && is_defined(name)) roots_.insert(name);
  }

  Rewritten run() {
    const bool is_openmp = is_defined("gomp_nvptx_main");
    replace_functions(program_, math_replacement);
    if (is_openmp && enabled(Optimisation::atomics)) replace_functions(program_, lock_replacement);
    if (is_openmp) report_deaths(program_);
    if (is_openmp && enabled(Optimisation::allocator)) keep_teams_off_the_heap(program_);
    const Names functions = program_.reach(roots_, [&](Definition& function) {
      lower_trunk_calls(program_, function);
      make_room_for_simd_arguments(function);
    });
    if (enabled(Optimisation::atomics)) convert_merges(program_, without_ours(functions), is_openmp);

    LeanBuilder builder(program_, functions);
    if (is_openmp) move_to_our_runtime(builder, functions);
    for (KernelPlan& plan : result_.kernels) note_services(plan, functions);
    result_.has_dispatcher = is_openmp && enabled(Optimisation::resident) && builder.add_dispatcher(result_.kernels);

    for (const KernelPlan& plan : result_.kernels)
      if (plan.lean) builder.flatten(plan);
    if (result_.has_dispatcher) roots_.emplace(dispatcher_name);
    program_.reach(roots_, [&](Definition& definition) { inline_calls(program_, definition, 0); });

    Requirements requirements = program_.requirements();
    requirements.target = std::max(requirements.target, our_target);
    result_.output_text = stream_output(program_, roots_, requirements);
    result_.text = program_.print(roots_, requirements);
    return std::move(result_);
  }

 private:
  bool is_defined(std::string_view name) {
    const Definition* const definition = program_.find(name);
    return definition != nullptr && definition->linkage != Definition::Linkage::external;
  }

  static Names without_ours(Names names) {
    std::erase_if(names, is_ours);
    return names;
  }

  void note_services(KernelPlan& plan, const Names& functions) {
    bool calls_indirectly = false;
    const Names reached = program_.reach({plan.name}, [&](const Definition& definition) {
      calls_indirectly |= std::ranges::any_of(definition.body, &Statement::calls_indirectly);
    });
    const auto may_reach = [&](std::string_view name) {
      return reached.contains(name) || (calls_indirectly && functions.contains(name));
    };
    plan.prints = may_reach("vprintf");
    plan.reports_incidents = may_reach("doorbell_incident");
  }

  void move_to_our_runtime(LeanBuilder& builder, const Names& functions) {
    // libgomp on the host would not learn of a change that a kernel makes to these.
    const bool sets_team_limits =
        functions.contains("omp_set_num_teams") || functions.contains("omp_set_teams_thread_limit");
    bool all_are_bounded = true;
    for (KernelPlan& plan : result_.kernels) {
      if (!enabled(Optimisation::device_runtime))
        plan.obstacle = "ours is disabled";
      else if (sets_team_limits)
        plan.obstacle = "the image sets the number or the size of teams on the device";
      else
        builder.convert(plan);
      if (plan.lean && !enabled(Optimisation::stacks))
        plan.lean->initial_stack_bytes = plan.lean->worker_stack_bytes = {};
      all_are_bounded &= plan.lean && plan.lean->initial_stack_bytes && plan.lean->worker_stack_bytes;
    }

    for (const std::string& name : roots_) {
      const auto plan = std::ranges::find(result_.kernels, name, &KernelPlan::name);
      if (program_.at(name).kind == Definition::Kind::kernel && (plan == result_.kernels.end() || !plan->lean))
        prepare_entry(program_, program_.at(name), plan - result_.kernels.begin());
    }
    if (!all_are_bounded) program_.reach(roots_, [&](Definition& function) { check_stack(program_, function); });
  }

  Program program_;
  Rewritten result_;
  Names roots_;
};

}  // namespace

Rewritten unchanged(const Source& source, std::string_view reason) {
  Rewritten result;
  result.variables = source.variables;
  for (const std::string& name : source.kernels) {
    KernelPlan& plan = result.kernels.emplace_back();
    plan.name = name;
    plan.number = result.kernels.size() - 1;
    plan.obstacle = reason;
  }
  return result;
}

Rewritten rewrite(const Source& source, unsigned device_target) {
  if (device_target < our_target) fail<Unsupported>("our device code needs sm_{}", our_target);
  constexpr std::size_t max_bytes = 512 << 20;
  for (std::size_t bytes = 0; const std::string_view text : source.texts) {
    bytes += text.size();
    if (bytes > max_bytes) fail<Unsupported>("its PTX is longer than {} MiB", max_bytes >> 20);
    if (read_requirements(text).version < oldest_version &&
        (text.find("shfl.") != std::string_view::npos || text.find("vote.") != std::string_view::npos))
      fail<Unsupported>("its PTX is older than version 6.0");
    if (text.find(" doorbell_") != std::string_view::npos) fail<Unsupported>("it has names like our own");
  }
  std::vector<std::string_view> texts = source.texts;
  std::ranges::copy(device::gcc_runtime_ptx(), std::back_inserter(texts));
  return Rewriter(source, texts).run();
}

}  // namespace doorbell::ptx
