/* The report of `compare`. */
#pragma once

#include "diagnose/agreement.h"
#include "diagnose/json.h"
#include "diagnose/ledger.h"

typedef struct Contender {
    const char *plan;
    const Ledger *ledger; /* with its counts */
    double seconds;
    bool rewrites_are_on;
} Contender;

/* Fills the object, and returns the text. */
const char *write_comparison(const Contender *contenders, Agreement agreement, Json json);
