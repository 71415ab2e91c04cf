# Damaged input for every parser. Most mistakes would go unseen without the sanitizers, so it is built only with them.
parsers = testsuite/unit/parsers
parser_tests = $(parsers)/binary_test.cc $(parsers)/text_test.cc
parser_sources = \
  $(filter plugin/images/ptx/%.cc,$(plugin_libruntime_la_SOURCES)) \
  $(addprefix plugin/images/,bundle.cc clang_code.cc device_printf.cc elf_file.cc gcn_lanes.cc gcn_stack_checks.cc gcn_stacks.cc ptx_needs.cc target_id.cc) \
  $(addprefix plugin/,core/settings.cc core/code_cache.cc cuda/cubin.cc) \
  $(addprefix tools/,files.cc gcn_object.cc gpus.cc offload_file.cc process.cc targets.cc text.cc)
EXTRA_DIST += $(parser_tests) $(parsers)/mutator.h $(parsers)/seed.cc
CLEANFILES += $(parsers)/seed-gcc $(parsers)/seed-clang

$(parsers)/seed-gcc: $(parsers)/seed.cc | stage
	$(AM_V_GEN)$(MKDIR_P) $(@D) && stage/bin/doorbell cc --arch=gfx906,gfx900,sm_80 -- g++ -O2 -fopenmp $< -o $@
$(parsers)/seed-clang: $(parsers)/seed.cc | stage
	$(AM_V_GEN)$(MKDIR_P) $(@D) && stage/bin/doorbell cc --arch=gfx906 -- $(DEVICE_CXX) -O2 -fopenmp $< -o $@

.PHONY: check-parsers
check-parsers: $(parsers)/seed-gcc $(parsers)/seed-clang stage
	@$(srcdir)/testsuite/run-sanitized parsers address '$(sanitized_compiler)' \
	  '$(rest_of_runtime)' $(parser_sources) $(parser_tests) \
	  $(testsuite_unit_ptx_ptx_test_SOURCES)
