#include "plugin/cuda/context.h"

namespace doorbell::cuda {

Context::Context(int device) : device_(device) {
  int current_device = -1;
  adopted_ = api().current_device.unchecked(&current_device) == Result::success && current_device == device;
  if (adopted_)
    api().current_context(&handle_);
  else
    api().retain_primary_context(&handle_, device);
  enter();
}

void Context::leave() const {
  ContextHandle current = nullptr;
  api().current_context(&current);
  if (!adopted_ && current == handle_) api().set_current_context(nullptr);
}

}  // namespace doorbell::cuda
