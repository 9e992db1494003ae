/* What the command prints about a program or a finished run, as text or as JSON. */
#pragma once

#include "cli/job.h"

/* A result as a summary shows it: an array needs no data. */
typedef bool ResultGetter(void *context, const char *name, lk_view *result);

typedef struct Figure {
    const char *name;
    double value;
} Figure;

typedef struct Summary {
    const lk_plan *plan;
    lk_report report; /* with the first compile_ms and the median run_ms */
    int repeat;
    ResultGetter *result;
    void *context;
    const char *listing;   /* or null */
    const Figure *figures; /* more for the report, ending in one without a name; or null */
} Summary;

bool summary_print(const Summary *summary, bool json);

/* Prints the signature of each plan and kernel, or else the listing if there is one. */
bool signatures_print(lk_program *program, const char *listing, bool json);

/* Room for the time of each run, for free(). Null after a fault. */
double *times_new(int count);
/* Sorts the times. */
double median(double *times, int count);
