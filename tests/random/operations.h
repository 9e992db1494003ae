/* Random operations on whole arrays, each as text and as the values that it must give. */
#pragma once

#include "tests/random/model.h"
#include "tests/random/writer.h"

/* What a plan of such operations on the type T needs, besides its statements. */
typedef struct ArrayProgram {
    Writer *writer; /* that gets the kernels */
    bool is_complex;
    Limits limits;
    LIST(const char *) parameters; /* as they are declared */
    LIST(Model) arguments;         /* whose texts are the parameters' names */
} ArrayProgram;

/* Adds a parameter with small random elements. */
Model new_argument(ArrayProgram *program, int rank, const int *shape);
/* One that broadcasts to this array's shape. */
Model argument_for(ArrayProgram *program, const Model *model);

/* A view of a named array or a bracketed expression, with at least one axis. */
Model random_slice(ArrayProgram *program, Model model);
/* Its result has at least one axis, and is exact in T. */
Model random_operation(ArrayProgram *program, Model model);

/* ---- components.c ---- */

/* The call of a new kernel that takes some of the axes as local arrays. */
Model through_components(ArrayProgram *program, Model model);
