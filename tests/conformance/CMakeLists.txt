file(GLOB programs CONFIGURE_DEPENDS *.lk)
lockstep_test(conformance SOURCES main.c LIBRARIES lockstep_test_support ARGUMENTS ${programs})
lockstep_test(large SOURCES large.c LIBRARIES lockstep_test_support)
lockstep_test(index_patterns SOURCES patterns.c LIBRARIES lockstep_test_support)
