EXTRA_DIST += \
  libgomp-shim/mapping/construct.h \
  libgomp-shim/mapping/devices.h \
  libgomp-shim/mapping/item.h \
  libgomp-shim/mapping/mapping_error.h \
  libgomp-shim/mapping/routines.h \
  libgomp-shim/mapping/timeline.h
