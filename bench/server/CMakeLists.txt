add_executable(bench_server EXCLUDE_FROM_ALL main.c measure.c sharing.c compiling.c)
target_link_libraries(bench_server PRIVATE lockstep lockstep_base)
