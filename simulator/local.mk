# Everything but the exported calls is a convenience library, which the unit tests link too.
noinst_LTLIBRARIES += simulator/libsimulator.la
dropin_LTLIBRARIES += simulator/libdoorbell-sim.la

SIMULATOR_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS) -I$(top_srcdir)/simulator/include

simulator_libsimulator_la_CPPFLAGS = $(SIMULATOR_CPPFLAGS)
# A multiplication and an addition must round separately unless the instruction fuses them. The other flags let the
# loops over lanes use SIMD instructions, and change no result.
simulator_libsimulator_la_CXXFLAGS = $(AM_CXXFLAGS) -ffp-contract=off -fno-math-errno -fno-trapping-math -ftree-vectorize
simulator_libsimulator_la_LIBADD = $(DW_LIBS) $(ELF_LIBS) $(FMT_LIBS) -ldl
simulator_libsimulator_la_SOURCES = \
  simulator/address_space.cc \
  simulator/address_space.h \
  simulator/checker/borders.cc \
  simulator/checker/borders.h \
  simulator/checker/calls.h \
  simulator/checker/checker.cc \
  simulator/checker/checker.h \
  simulator/checker/code_facts.cc \
  simulator/checker/code_facts.h \
  simulator/checker/launch.cc \
  simulator/checker/launch.h \
  simulator/checker/races.h \
  simulator/checker/region.cc \
  simulator/checker/region.h \
  simulator/checker/regions.cc \
  simulator/checker/regions.h \
  simulator/checker/report.cc \
  simulator/checker/report.h \
  simulator/checker/source.cc \
  simulator/checker/source.h \
  simulator/checker/standstill.cc \
  simulator/checker/standstill.h \
  simulator/checker/team.cc \
  simulator/checker/team.h \
  simulator/checker/team_order.cc \
  simulator/checker/team_races.cc \
  simulator/checker/team_regions.cc \
  simulator/checker/team_twins.cc \
  simulator/checker/twin.cc \
  simulator/checker/twin.h \
  simulator/code_object.cc \
  simulator/code_object.h \
  simulator/device/aql_queue.cc \
  simulator/device/aql_queue.h \
  simulator/device/dispatch.cc \
  simulator/device/dispatch.h \
  simulator/device/events.cc \
  simulator/device/events.h \
  simulator/device/gpu.cc \
  simulator/device/gpu.h \
  simulator/device/packet_rules.cc \
  simulator/device/packet_rules.h \
  simulator/device/progress.cc \
  simulator/device/progress.h \
  simulator/device/queue.cc \
  simulator/device/queue.h \
  simulator/device/scheduler.cc \
  simulator/device/scheduler.h \
  simulator/device/sdma_queue.cc \
  simulator/device/sdma_queue.h \
  simulator/device/work_group.cc \
  simulator/device/work_group.h \
  simulator/driver/buffers.cc \
  simulator/driver/buffers.h \
  simulator/driver/dma_bufs.cc \
  simulator/driver/driver.cc \
  simulator/driver/driver.h \
  simulator/driver/selection.cc \
  simulator/driver/selection.h \
  simulator/driver/sync_objects.cc \
  simulator/driver/sync_objects.h \
  simulator/driver/topology.cc \
  simulator/driver/topology.h \
  simulator/fault.h \
  simulator/host.cc \
  simulator/host.h \
  simulator/include/drm/drm.h \
  simulator/isa/bitwise.cc \
  simulator/isa/code_cache.cc \
  simulator/isa/code_cache.h \
  simulator/isa/compare.cc \
  simulator/isa/control.cc \
  simulator/isa/convert.cc \
  simulator/isa/cross_lane.cc \
  simulator/isa/cross_lane.h \
  simulator/isa/decode_memory.cc \
  simulator/isa/decode_vector.cc \
  simulator/isa/decoder.cc \
  simulator/isa/decoder.h \
  simulator/isa/disassembler.cc \
  simulator/isa/disassembler.h \
  simulator/isa/float.cc \
  simulator/isa/floats.h \
  simulator/isa/integer.cc \
  simulator/isa/integers.h \
  simulator/isa/math.cc \
  simulator/isa/memory.cc \
  simulator/isa/memory.h \
  simulator/isa/operation.h \
  simulator/isa/scalar.cc \
  simulator/isa/simd.h \
  simulator/isa/statement.cc \
  simulator/isa/statement.h \
  simulator/isa/step.h \
  simulator/isa/table.cc \
  simulator/isa/table.h \
  simulator/isa/wave.h \
  simulator/observer.h \
  simulator/target.cc \
  simulator/target.h

simulator_libdoorbell_sim_la_SOURCES = simulator/driver/interpose.cc
simulator_libdoorbell_sim_la_CPPFLAGS = $(SIMULATOR_CPPFLAGS)
simulator_libdoorbell_sim_la_LIBADD = simulator/libsimulator.la
simulator_libdoorbell_sim_la_LDFLAGS = $(DROPIN_LDFLAGS) -avoid-version
