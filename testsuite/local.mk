include testsuite/unit/targets/local.mk
