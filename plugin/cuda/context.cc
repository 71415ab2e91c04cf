#include "plugin/cuda/context.h"

namespace doorbell::cuda {

Context::Context(int device) : device_(device) {
  int current_device = -1;
  if (api().current_device.unchecked(&current_device) == Result::success && current_device == device)
    api().current_context(&handle_);
  else
    api().retain_primary_context(&handle_, device);
  enter();
}

}  // namespace doorbell::cuda
