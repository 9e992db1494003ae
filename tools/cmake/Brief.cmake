# For `./dev sanitize brief`. Optimising instrumented code takes four times as long as compiling it,
# which only the loops over cells and steps repay in so short a run.
add_compile_options(-O0)
file(GLOB hot base/*.c backends/reference/*.c ir/evaluate.c ir/interpret*.c ir/scalar.c ir/sink*.c)
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O2)
