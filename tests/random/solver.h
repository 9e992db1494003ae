/* A few fields on one grid, and random kernels that update them: the parts of a solver. */
#pragma once

#include "tests/random/writer.h"

enum { MOST_FIELDS = 4, COMPONENTS = 3 };

/* A parameter and result of the plan. It has the grid's shape, or is one longer on an axis, or has
 * a last axis of components. */
typedef struct Field {
    Array array;
    int longer_axis; /* or -1 */
    bool has_components;
} Field;

typedef struct Solver {
    int rank;
    lk_type type;
    int field_count;
    Field fields[MOST_FIELDS]; /* the first has the grid's shape */
    int mode_chance;
    bool is_long; /* so its grids are tiny */
    /* Statements for the plan, which may use the i32 `t`. */
    LIST(const char *) steps;
    const char *closing; /* one that also sets the scalar `measure` */
} Solver;

/* ---- solver.c ---- */

/* Chooses the fields, and writes the kernels of `step_count` steps and of the closing one. */
Solver write_solver(Writer *writer, int step_count);

bool has_grid_shape(const Field *field);
const Field *random_grid_field(Writer *writer, const Solver *solver);

/* Writes a plan's head and its variables. `inner` plans have only the fields as results. */
Scope open_solver_plan(Writer *writer, const Solver *solver, const char *name, bool inner);
/* The statement that calls an inner plan. */
const char *solver_plan_call(Writer *writer, const Solver *solver, const char *name);
void write_solver_cases(Writer *writer, const Solver *solver, const char *clauses);

/* ---- stencils.c ---- */

typedef struct Stencil {
    const Field *target; /* whose shape the result has */
    const char *first;   /* the first argument, which has the grid's shape */
    const Field *also;   /* null, or another field that it must read */
    int outputs;         /* 1 or 2 */
    bool measures;       /* it has a scalar collector too */
    bool coloured; /* it changes only the cells of one colour, which its last argument selects */
} Stencil;

/* Writes the kernel, and returns its call without the last argument and parenthesis. */
const char *write_stencil(Writer *writer, const Solver *solver, Stencil stencil);
