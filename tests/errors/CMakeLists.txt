file(GLOB rejected CONFIGURE_DEPENDS compile_*.lk)
lockstep_test(compile_errors SOURCES compile_errors.c LIBRARIES lockstep_test_support
              ARGUMENTS ${rejected})

file(GLOB failing CONFIGURE_DEPENDS run_*.lk)
add_test(NAME run_errors COMMAND test_conformance ${failing})

lockstep_test(sources SOURCES sources.c LIBRARIES lockstep_test_support)
