dist_doc_DATA += docs/testing.md
dist_doc_DATA += docs/command.md docs/installing.md docs/targets.md
dist_doc_DATA += docs/clang.md
dist_doc_DATA += docs/shim.md
dist_doc_DATA += docs/simulator.md
dist_doc_DATA += docs/amd.md docs/interop.md
dist_doc_DATA += docs/compatibility.md
dist_doc_DATA += docs/architecture.md docs/profiling.md docs/timeline.png
