/* Runs of small programs through the public API, on an engine that each test has to itself. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lockstep.h"

/* `count` leaves `steps` in each element of `u`, and their sum in `total`. */
extern const char COUNTING[];

/* Frees every run and the engine, and opens another with these options, which may be null. */
lk_engine *fresh_engine(const lk_engine_options *options);
int close_engine(void **state);
void free_runs(void);

/* A run of the source's last plan or kernel, which lasts as long as the engine. */
lk_run *new_run(const char *source, lk_run_options options);
lk_run *new_gpu_run(const char *source);
lk_run *new_counting_run(lk_run_options options, int n, int steps);

void set_number(lk_run *run, const char *name, double value);
void assert_runs(lk_run *run);
void assert_fails(lk_run *run, lk_status status, const char *phrase);
void assert_holds(const char *text, const char *phrase);
int32_t whole_result(lk_run *run, const char *name);
lk_report report_of(lk_run *run);
/* The number that follows a label in the report's schedule. */
int scheduled(lk_run *run, const char *label);
