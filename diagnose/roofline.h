/* A machine's ceilings, and how near each kernel comes to them. */
#pragma once

#include "diagnose/costs.h"

typedef struct Ceilings {
    double bytes[LEVEL_COUNT]; /* a second, read plus written */
    double operations;         /* a second, on f32, with a fused multiply-add as two */
    int lanes;                 /* that those were measured with */
} Ceilings;

typedef struct Ceiling {
    double share;      /* of the nearest ceiling */
    const char *limit; /* its name */
} Ceiling;

const char *level_name(CacheLevel level);
Ceiling nearest_ceiling(const Ceilings *ceilings, const Processor *processor,
                        const Account *account);

/* As SVG. */
const char *draw_roofline(Arena *arena, const Ceilings *ceilings, const PlanCosts *costs,
                          const char *plan);
