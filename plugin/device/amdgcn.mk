plugin_libruntime_la_SOURCES += \
  plugin/device/amdgcn_code.S \
  plugin/device/amdgcn_code.h \
  plugin/device/amdgcn_copy.h
EXTRA_DIST += plugin/device/amdgcn_copy.cc
CLEANFILES += plugin/device/amdgcn/*

AMDGCN_CXX = $(DEVICE_CXX) --target=amdgcn-amd-amdhsa -nogpulib

# A code object for every target from gfx8 on that Clang knows. They are v4, which the oldest ROCr loads, except for the
# generic targets, which need v6 and serve processors that are newer than Clang.
plugin/device/amdgcn/list.s: plugin/device/amdgcn_copy.cc plugin/device/amdgcn_copy.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	for target in $$($(AMDGCN_CXX) -print-supported-cpus 2>&1 | grep -E '^\s*gfx(80[123]|9|1[01]|120|12-g)'); do \
	  case $$target in *-generic) flags='-mcode-object-version=6 -w' ;; *) flags=-mcode-object-version=4 ;; esac; \
	  $(AMDGCN_CXX) -mcpu=$$target $$flags -std=c++20 -Os -fno-exceptions -nostdlib -I$(top_srcdir) $(WARNINGS) \
	    $(srcdir)/plugin/device/amdgcn_copy.cc -o $(@D)/$$target.hsaco && echo "code_object $$target" || exit; \
	done >$@.new && test -s $@.new && mv $@.new $@

plugin/device/amdgcn_code.lo: plugin/device/amdgcn/list.s
