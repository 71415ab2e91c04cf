#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "plugin/core/module.h"
#include "plugin/cuda/context.h"

namespace doorbell::cuda {

/// Loads one cubin or fat binary, or compiles and links PTX texts, each followed in memory by a zero byte.
std::unique_ptr<Module> load_module(const Context& context, std::span<const std::string_view> parts,
                                    std::function<void()> before_unloading = {});

inline FunctionHandle handle_of(const Function& function) { return pointer_to<CUfunc_st>(function.handle); }

}  // namespace doorbell::cuda
