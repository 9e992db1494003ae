if(TARGET lockstep_wgpu)
  add_library(bench_wgsl MODULE baseline.c)
  set_target_properties(bench_wgsl PROPERTIES C_VISIBILITY_PRESET default)
  target_link_libraries(bench_wgsl PRIVATE lockstep_wgpu)
endif()

# The benchmark compiles this file itself. The target puts it under the warnings and linters.
add_library(bench_resident OBJECT EXCLUDE_FROM_ALL resident.c)
target_link_libraries(bench_resident PRIVATE lockstep)
