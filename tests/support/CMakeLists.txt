# Helpers over the public API, for any test to link.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lockstep_test_support STATIC ${sources})
target_link_libraries(lockstep_test_support PUBLIC lockstep lockstep_base PkgConfig::CMOCKA m)
string(COMPARE EQUAL "${LOCKSTEP_SANITIZE}" thread under_thread_sanitizer)
target_compile_definitions(lockstep_test_support
                           PRIVATE SEEKS_RACES=$<BOOL:${under_thread_sanitizer}>)
