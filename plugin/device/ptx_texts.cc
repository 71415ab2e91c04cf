#include "plugin/device/ptx_texts.h"

namespace doorbell::device {

std::string_view courier_ptx() {
  return
#include "plugin/device/courier.ptx.inc"
      ;
}

std::vector<std::string_view> gcc_runtime_ptx() {
  return {
#include "plugin/device/gcc_division.ptx.inc"
      ,
#include "plugin/device/gcc_locks.ptx.inc"
      ,
#include "plugin/device/gcc_math.ptx.inc"
      ,
#include "plugin/device/gcc_merges.ptx.inc"
      ,
#include "plugin/device/gcc_output.ptx.inc"
      ,
#include "plugin/device/gcc_region.ptx.inc"
      ,
#include "plugin/device/gcc_solo.ptx.inc"
      ,
#include "plugin/device/gcc_support.ptx.inc"
      ,
#include "plugin/device/gcc_team.ptx.inc"
      ,
#include "plugin/device/gcc_worksharing.ptx.inc"
  };
}

}  // namespace doorbell::device
