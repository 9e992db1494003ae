file(GLOB programs CONFIGURE_DEPENDS *.lk)
lockstep_test(rewrites SOURCES ../conformance/main.c LIBRARIES lockstep_test_support
              ARGUMENTS ${programs})
lockstep_test(diagnostics SOURCES api.c LIBRARIES lockstep_runtime)
lockstep_test(agreement SOURCES agreement.c LIBRARIES lockstep_runtime)
