file(GLOB sources CONFIGURE_DEPENDS *.c)
lockstep_test(random SOURCES ${sources} LIBRARIES lockstep_test_support)
