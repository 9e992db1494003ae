add_executable(bench_server EXCLUDE_FROM_ALL main.c measure.c sharing.c compiling.c hosting.c)
target_link_libraries(bench_server PRIVATE lockstep lockstep_base)
# It holds the plain C that Lockstep is timed against.
set_source_files_properties(hosting.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
