# How a C test is declared.

# Builds just the tests that are labelled `threads`, which also run under ThreadSanitizer.
add_custom_target(threads_tests)

# lockstep_test(<name> SOURCES ... [LIBRARIES ...] [LABELS ...] [ARGUMENTS ...])
#
# Builds the cmocka program test_<name>, and gives it to CTest as <name>. Its sources see the
# project's root as the string SOURCE_DIR.
function(lockstep_test name)
  cmake_parse_arguments(PARSE_ARGV 1 TEST "" "" "SOURCES;LIBRARIES;LABELS;ARGUMENTS")
  set(target test_${name})
  add_executable(${target} ${TEST_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${target} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE ${TEST_LIBRARIES} PkgConfig::CMOCKA m)
  if(threads IN_LIST TEST_LABELS)
    add_dependencies(threads_tests ${target})
  endif()
  add_test(NAME ${name} COMMAND ${target} ${TEST_ARGUMENTS})
  # Compiled kernels stay out of the user's own cache.
  set_tests_properties(${name} PROPERTIES LABELS "${TEST_LABELS}" TIMEOUT 1200
                       ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
endfunction()
