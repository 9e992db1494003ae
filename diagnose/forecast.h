/* Predicts the time of the steps that really run: merged, tiled and rewritten. */
#pragma once

#include "diagnose/compiled.h"
#include "graph/schedule.h"

/* In cycles of the wall clock, for one time through the graph. */
typedef struct StepForecast {
    Account *account; /* of the heaviest kernel that it does; null for a step that is none's */
    const Compiled *compiled;
    CallPrice call;
    double threads; /* that run at one time */
} StepForecast;

/* Adds a graph's time to the accounts, and tells them what was compiled for them. Returns an entry
 * for each step, in the graph's arena. */
const StepForecast *forecast_graph(PlanCosts *costs, const Graph *graph,
                                   const StepSchedule *schedules);

/* These are for all of an account's calls, in seconds. */
double predicted_seconds(const Account *account);
double seconds_for(const Account *account, double cycles);
double seconds_for_misses(const Account *account, double misses);
double predicted_total(const PlanCosts *costs);
/* The measured time if there is one, and otherwise the predicted. */
double seconds_of(const Account *account);
double total_seconds(const PlanCosts *costs);
/* How many times as fast a plan is, once some of its time is saved. */
double gain_of(double total, double saved);
/* Null if there is no step. */
const Account *costliest_account(const PlanCosts *costs);
