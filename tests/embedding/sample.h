/* A plan that uses most parts of the engine, and its answer worked out in C. Nothing here asserts,
 * so that any thread, or the child of a fork, may use it. */
#pragma once

#include "lockstep.h"

/* Options that share even the sample's small passes among threads. */
#define SHARED_RUN(...)                                                                            \
    (&(lk_run_options){.size = sizeof(lk_run_options), .grain = 16, __VA_ARGS__})

/* Null on failure. It compiles first, and keeps no code on disk, unless the options name a folder.
 */
lk_engine *engine_with(lk_engine_options options);
/* A run of the source's last plan or kernel. */
lk_status run_from_source(lk_engine *engine, const char *source, const lk_run_options *options,
                          lk_run **run);
lk_status run_of_program(lk_program *program, const lk_run_options *options, lk_run **run);

/* Programs with different salts have different machine code. */
lk_status sample_compile(lk_engine *engine, int salt, lk_program **program);
/* A wrong answer gives LK_ERROR_INTERNAL. */
lk_status sample_run(lk_program *program, int salt, const lk_run_options *options);
/* Compiles, runs and frees. */
lk_status sample_round(lk_engine *engine, int salt, const lk_run_options *options);
