# Each target is a libFuzzer program in a fuzzing build. In any other, it is a test that replays
# the inputs in its folder: seeds, and whatever once found a fault. Further arguments are
# sources that only libFuzzer needs.
function(lockstep_fuzz_target name library)
  if(LOCKSTEP_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${name}.c ${ARGN})
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(fuzz_${name} PRIVATE ${library} m -fsanitize=fuzzer)
  else()
    file(GLOB inputs CONFIGURE_DEPENDS ${name}/*)
    lockstep_test(fuzz_${name} SOURCES ${name}.c replay.c LIBRARIES ${library} ARGUMENTS ${inputs})
  endif()
endfunction()

lockstep_fuzz_target(language "lockstep;PkgConfig::XXHASH" mutate_words.c)
add_library(fuzz_everything STATIC ../checkpoint/everything.c)
target_include_directories(fuzz_everything PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz_everything PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_everything PUBLIC lockstep PkgConfig::XXHASH)
lockstep_fuzz_target(checkpoint fuzz_everything)
if(TARGET lockstep_cli)
  lockstep_fuzz_target(npy lockstep_cli)
endif()
