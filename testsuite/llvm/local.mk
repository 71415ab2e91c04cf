EXTRA_DIST += \
  testsuite/llvm/check \
  testsuite/llvm/compile-once \
  testsuite/llvm/differences.txt \
  testsuite/llvm/file-check \
  testsuite/llvm/not \
  testsuite/llvm/replay

LLVM_VERSION = 19
LLVM_TARGET = x86_64

.PHONY: check-llvm check-llvm-bundle
check-llvm check-llvm-bundle: stage
	@test -n "$(LLVM_SOURCE)" || { echo "Set LLVM_SOURCE to LLVM's unpacked sources; see docs/clang.md" >&2; exit 2; }
	$(srcdir)/testsuite/llvm/check $$(test $@ = check-llvm || echo --pack) stage/bin/doorbell "$(LLVM_SOURCE)" \
	  $(LLVM_VERSION) $(LLVM_TARGET) '$(ROOT)' testsuite/llvm-output $(TESTFLAGS)

CLEAN_FOLDERS += testsuite/llvm-output
