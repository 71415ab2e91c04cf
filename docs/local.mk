dist_doc_DATA += \
  README.md \
  docs/amd.md \
  docs/architecture.md \
  docs/check.md \
  docs/clang.md \
  docs/command.md \
  docs/compatibility.md \
  docs/installing.md \
  docs/interop.md \
  docs/nvidia.md \
  docs/performance.md \
  docs/performance.svg \
  docs/profiling.md \
  docs/robustness.md \
  docs/shim.md \
  docs/simulator.md \
  docs/targets.md \
  docs/testing.md \
  docs/timeline.png
