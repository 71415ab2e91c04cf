plugin_libruntime_la_SOURCES += \
  plugin/images/bundle.cc \
  plugin/images/bundle.h \
  plugin/images/byte_search.cc \
  plugin/images/byte_search.h \
  plugin/images/device_printf.cc \
  plugin/images/device_printf.h \
  plugin/images/elf_file.cc \
  plugin/images/elf_file.h \
  plugin/images/gcc_code.h \
  plugin/images/gcc_devices.cc \
  plugin/images/gcc_devices.h \
  plugin/images/gcc_image.cc \
  plugin/images/gcc_image.h \
  plugin/images/gcn_code.cc \
  plugin/images/gcn_encoding.h \
  plugin/images/gcn_geometry.cc \
  plugin/images/gcn_geometry.h \
  plugin/images/gcn_kernel.cc \
  plugin/images/gcn_kernel.h \
  plugin/images/gcn_lanes.cc \
  plugin/images/gcn_lanes.h \
  plugin/images/gcn_output.cc \
  plugin/images/gcn_output.h \
  plugin/images/gcn_stack_checks.cc \
  plugin/images/gcn_stack_checks.h \
  plugin/images/gcn_stacks.cc \
  plugin/images/gcn_stacks.h \
  plugin/images/ptx_needs.cc \
  plugin/images/ptx_needs.h \
  plugin/images/gcc_indirect_map.cc \
  plugin/images/gcc_indirect_map.h \
  plugin/images/loaded_object.cc \
  plugin/images/loaded_object.h \
  plugin/images/target_id.cc \
  plugin/images/target_id.h

plugin_libruntime_la_SOURCES += \
  plugin/images/clang_code.cc \
  plugin/images/clang_code.h \
  plugin/images/clang_entries.h \
  plugin/images/clang_geometry.cc \
  plugin/images/clang_geometry.h \
  plugin/images/clang_image.cc \
  plugin/images/clang_image.h \
  plugin/images/clang_jit.cc \
  plugin/images/clang_jit.h \
  plugin/images/clang_kernel.cc \
  plugin/images/clang_kernel.h \
  plugin/images/clang_location.h \
  plugin/images/clang_rpc.cc \
  plugin/images/clang_rpc.h \
  plugin/images/clang_rpc_calls.cc \
  plugin/images/clang_rpc_calls.h \
  plugin/images/clang_rpc_port.cc \
  plugin/images/clang_rpc_port.h

include plugin/images/ptx/local.mk
