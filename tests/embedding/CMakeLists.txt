add_library(embedding_support STATIC sample.c scratch.c ../threads/checks.c)
target_include_directories(embedding_support PUBLIC ${PROJECT_SOURCE_DIR}
                                                    ${PROJECT_SOURCE_DIR}/include)
set(public embedding_support lockstep)

lockstep_test(cache SOURCES cache.c LIBRARIES embedding_support lockstep_jit LABELS threads)
lockstep_test(cached_code SOURCES cached_code.c LIBRARIES ${public} lockstep_base)
lockstep_test(concurrency SOURCES concurrency.c LIBRARIES ${public} LABELS threads)
lockstep_test(error_values SOURCES error_values.c LIBRARIES ${public})
lockstep_test(failures SOURCES failures.c LIBRARIES embedding_support lockstep_runtime)
lockstep_test(first_runs SOURCES first_runs.c LIBRARIES ${public} LABELS threads)
lockstep_test(float_mode SOURCES float_mode.c LIBRARIES ${public} LABELS threads)
lockstep_test(fork SOURCES fork.c LIBRARIES ${public})
lockstep_test(growth SOURCES growth.c LIBRARIES ${public} lockstep_threads)
lockstep_test(huge SOURCES huge.c LIBRARIES ${public})
lockstep_test(imports SOURCES imports.c LIBRARIES ${public})
lockstep_test(in_place SOURCES in_place.c LIBRARIES ${public})
lockstep_test(limits SOURCES limits.c LIBRARIES ${public} lockstep_base)
lockstep_test(memory SOURCES memory.c LIBRARIES ${public})
lockstep_test(reruns SOURCES reruns.c LIBRARIES ${public})
lockstep_test(refusals SOURCES refusals.c LIBRARIES ${public})
lockstep_test(stopping SOURCES stopping.c LIBRARIES ${public})
lockstep_test(saved_sources SOURCES saved_sources.c LIBRARIES ${public})

# ThreadSanitizer also watches the executor tile, scatter and merge, under every schedule.
if(LOCKSTEP_SANITIZE STREQUAL thread)
  add_dependencies(threads_tests test_conformance)
  foreach(program time_steps scatters)
    add_test(NAME races_in_${program}
             COMMAND test_conformance ${PROJECT_SOURCE_DIR}/tests/conformance/${program}.lk)
    set_tests_properties(races_in_${program} PROPERTIES LABELS threads
                         ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
  endforeach()
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  lockstep_test(openmp SOURCES openmp.c LIBRARIES ${public} lockstep_threads OpenMP::OpenMP_C)
  set_property(TEST openmp APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=3)
endif()

add_test(NAME exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:lockstep>
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)

lockstep_test(embed SOURCES ${PROJECT_SOURCE_DIR}/examples/embed.c LIBRARIES lockstep)
set_tests_properties(embed PROPERTIES PASS_REGULAR_EXPRESSION "^1 4 6 4 1\n$")

# docs/generating.md runs it.
add_executable(evaluate ${PROJECT_SOURCE_DIR}/examples/evaluate.c)
target_link_libraries(evaluate PRIVATE lockstep)

# On demand: ./dev test long.
add_test(NAME huge_long COMMAND test_huge write CONFIGURATIONS long)
add_test(NAME growth_long COMMAND test_growth 10000 CONFIGURATIONS long)
set_tests_properties(huge_long growth_long PROPERTIES LABELS long)
lockstep_test(trace_example SOURCES ${PROJECT_SOURCE_DIR}/examples/trace.c LIBRARIES lockstep)
set_tests_properties(trace_example PROPERTIES PASS_REGULAR_EXPRESSION "^120 240\n$")
