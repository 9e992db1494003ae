/* What a run's emits to arrays came to, by collector and line. */
#pragma once

#include "diagnose/costs.h"
#include "diagnose/json.h"

/* Adds the list `collectors` to the object, and a table to the text unless there are none. */
void add_collectors(Text *text, Json json, const PlanCosts *costs);
