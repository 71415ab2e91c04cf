EXTRA_DIST += \
  bench/amd-counts \
  bench/amd-counts.awk \
  bench/amd-launch.c \
  bench/apps \
  bench/bench.h \
  bench/cases \
  bench/chart.awk \
  bench/compare \
  bench/cuda-context.c \
  bench/host-device \
  bench/interop-cycles.c \
  bench/overhead.c \
  bench/pack-llvm \
  bench/simulator \
  bench/table.awk \
  bench/wide

# BENCHFLAGS holds compare's options. `bench` is also a folder's name.
.PHONY: bench
bench: doorbell-check
	doorbell-check/bench/compare $(BENCHFLAGS)

.PHONY: bench-amd
bench-amd: stage
	$(srcdir)/bench/amd-counts stage/bin/doorbell

.PHONY: bench-host
bench-host: stage
	$(srcdir)/bench/host-device stage/bin/doorbell

.PHONY: bench-simulator
bench-simulator: stage
	$(srcdir)/bench/simulator --doorbell=stage/bin/doorbell $(BENCHFLAGS)

# The host's share of a region, and the cost of tracing: `make bench/host-cost`, with Google Benchmark installed.
EXTRA_PROGRAMS = bench/host-cost
bench_host_cost_SOURCES = bench/host-cost.cc
bench_host_cost_LDADD = plugin/trace/libobservers.la plugin/libruntime.la -lbenchmark
CLEANFILES += bench/host-cost
