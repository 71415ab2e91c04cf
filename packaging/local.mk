dist_man_MANS = packaging/doorbell.1
cmakedir = $(datadir)/cmake/Doorbell
cmake_DATA = packaging/DoorbellConfig.cmake packaging/DoorbellConfigVersion.cmake
pkgconfigdir = $(datadir)/pkgconfig
pkgconfig_DATA = packaging/doorbell.pc packaging/doorbell-interop.pc
completiondir = $(datadir)/bash-completion/completions
completion_DATA = packaging/doorbell

packaging_templates = $(cmake_DATA) $(pkgconfig_DATA)
EXTRA_DIST += $(packaging_templates:=.in) debian/changelog debian/control debian/rules debian/source packaging/doorbell.bash
CLEANFILES += $(packaging_templates) $(completion_DATA)

# These find the command from their own place, so that an installed tree can be moved.
$(cmake_DATA): packaging_home = $(cmakedir)
$(pkgconfig_DATA): packaging_home = $(pkgconfigdir)
$(packaging_templates): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && sed -e 's|[@]version@|$(VERSION)|; s|[@]dropin_from_bin@|$(dropin_from_bin)|' \
	  -e 's|[@]include_from_here@|$(call relative_path,$(packaging_home),$(includedir))|' \
	  -e 's|[@]bin_from_here@|$(call relative_path,$(packaging_home),$(bindir))|' $< >$@

packaging/doorbell: packaging/doorbell.bash
	$(AM_V_GEN)$(MKDIR_P) packaging && cp $< $@
