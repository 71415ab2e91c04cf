examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = examples/CMakeLists.txt examples/halo.c examples/heat.c examples/orbit.cc examples/pi.f90 examples/relax.c
dist_examples_DATA += examples/cublas.c examples/vulkan-device.h examples/vulkan-frames.c
dist_examples_SCRIPTS = examples/demo

.PHONY: demo
demo: stage
	@PATH="$$PWD/stage/bin:$$PATH" $(srcdir)/examples/demo
