/* What the server benchmarks share. Any failure ends the process with its message. */
#pragma once

#include "lockstep.h"

enum { SAMPLES = 5 };

void require(bool holds, const char *what);
void check(lk_status status);
double median(double samples[SAMPLES]);

/* A run of the source's last plan, which keeps its program and its new engine alive. */
lk_run *prepare(const char *source, lk_engine_options options);
lk_report report_of(lk_run *run);
/* The plan's f32 result "total". */
float total_of(lk_run *run);

/* Each prints its tables in Markdown. */
void bench_sharing(void);
void bench_compiling(void);
void bench_hosting(void);
