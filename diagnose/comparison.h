/* The report of `compare`, and its check that two plans agree. */
#pragma once

#include "diagnose/json.h"
#include "diagnose/ledger.h"

typedef struct Contender {
    const char *plan;
    const Ledger *ledger; /* with its counts */
    double seconds;
    bool rewrites_are_on;
} Contender;

typedef struct Agreement {
    int results;
    bool has_same_bits;
    double difference; /* the greatest, as a share of its result's largest magnitude */
} Agreement;

/* Adds one pair of results. Throws, with the first element that differs, if they disagree. */
void check_agreement(Arena *arena, const Contender *contenders, const char *result,
                     const lk_view *views, Agreement *agreement);

/* Fills the object, and returns the text. */
const char *write_comparison(const Contender *contenders, Agreement agreement, Json json);
