# Code for NVIDIA GPUs. Clang turns each source into PTX for the oldest GPU that it knows, and the library holds the text.
nvptx_sources = \
  plugin/device/courier.cc \
  plugin/device/gcc_division.cc \
  plugin/device/gcc_locks.cc \
  plugin/device/gcc_math.cc \
  plugin/device/gcc_merges.cc \
  plugin/device/gcc_output.cc \
  plugin/device/gcc_region.cc \
  plugin/device/gcc_solo.cc \
  plugin/device/gcc_support.cc \
  plugin/device/gcc_team.cc \
  plugin/device/gcc_worksharing.cc
nvptx_headers = \
  plugin/device/conversion.h \
  plugin/device/delivery.h \
  plugin/device/dispatcher.h \
  plugin/device/double_word.h \
  plugin/device/elementary.h \
  plugin/device/gcc_abi.h \
  plugin/device/gcc_team.h \
  plugin/device/intrinsics.h \
  plugin/device/output.h \
  plugin/device/protocol.h
nvptx_texts = $(nvptx_sources:.cc=.ptx.inc)

# Left to itself, Clang writes the newest PTX that a CUDA toolkit on the machine allows, which older drivers refuse.
NVPTX_FLAGS = --target=nvptx64-nvidia-cuda -march=sm_35 --cuda-feature=+ptx63 -std=c++20 -O2 \
  -ffreestanding -nostdlibinc -ffp-contract=off -fno-exceptions -fno-jump-tables -fno-math-errno -fno-strict-aliasing

$(nvptx_texts): plugin/device/%.ptx.inc: plugin/device/%.cc $(nvptx_headers)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	  $(DEVICE_CXX) $(NVPTX_FLAGS) $(WARNINGS) -I$(top_srcdir) -fno-verbose-asm -S $< -o $@.ptx && \
	  { printf 'R"ptx(' && cat $@.ptx && echo ')ptx"'; } >$@ && rm $@.ptx
plugin/device/ptx_texts.lo: $(nvptx_texts)

BUILT_SOURCES += $(nvptx_texts)
CLEANFILES += $(nvptx_texts)
EXTRA_DIST += $(nvptx_sources) $(nvptx_headers)
plugin_libruntime_la_SOURCES += plugin/device/ptx_texts.cc plugin/device/ptx_texts.h
