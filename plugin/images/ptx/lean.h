#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugin/images/ptx/needs.h"
#include "plugin/images/ptx/plan.h"

namespace doorbell::ptx {

inline constexpr std::string_view dispatcher_name = "doorbell_dispatcher";

/// Moves OpenMP kernels from GCC's device runtime to ours. Code that calls the runtime is copied for each place that it
/// runs in, with its calls bound to that place's functions, so the originals remain for the kernels that stay behind.
class LeanBuilder {
 public:
  /// `functions` are all that the image can run.
  LeanBuilder(Program& program, const Names& functions)
      : program_(program),
        surveyor_(program, functions),
        knows_thread_bound_(functions.contains("omp_get_max_threads") || functions.contains("omp_get_thread_limit")) {}

  /// Replaces the kernel and fills in `plan.lean`, or gives `plan.obstacle`.
  void convert(KernelPlan& plan);

  /// Adds a resident dispatcher for those that may need only one block. False if there are none.
  bool add_dispatcher(std::vector<KernelPlan>& plans);

  /// Turns a converted kernel into as few functions as is worthwhile.
  void flatten(const KernelPlan& plan);

 private:
  /// A parallel region's body.
  struct Parallel {
    std::uint32_t number;
    std::string function;  ///< What a worker warp calls.
    Needs needs;
    bool in_lanes;
  };

  /// The first call for a body says whether its kernel `asks_for_many_threads`.
  const Parallel& parallel(const std::string& body, bool asks_for_many_threads = false);
  std::optional<Parallel> try_lanes(const std::string& body, std::uint32_t number, bool asks_for_many_threads);
  bool try_solo(KernelPlan& plan, const std::string& main, const Needs& needs);
  std::string instantiate(const std::string& function, Place place);
  void bind_calls(Definition& copy, Place place);
  bool teams_are_hidden(const std::string& main, const Needs& needs);
  void choose_grain(const std::string& main, const Needs& needs, LeanPlan& lean);
  void build_kernel(const std::string& kernel, const std::string& main, const Names& bodies);
  Definition& copy_of(std::string_view original, std::string name,
                      const std::map<std::string, std::string>& callees = {});

  Program& program_;
  Surveyor surveyor_;
  const bool knows_thread_bound_;  ///< The image may size its arrays for as many threads as GCC gives.
  std::map<std::string, Parallel> parallels_;
  Names glue_;  ///< The functions that exist only to be inlined.
};

}  // namespace doorbell::ptx
