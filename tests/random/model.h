/* Arrays as NumPy has them, worked out in plain C. The checker turns array functions into kernels,
 * which the interpreter runs too, so only a second account of them can show those to be wrong. */
#pragma once

#include <complex.h>

#include "base/arena.h"

enum { MODEL_AXES = 7 };

/* Always whole, so that each type and each order of a sum gives it exactly. */
typedef double complex Element;

typedef struct Model {
    int rank;
    int shape[MODEL_AXES], strides[MODEL_AXES];
    Element *elements;
    const char *text; /* an expression that gives it */
} Model;

/* The range in which a type is exact. */
typedef struct Limits {
    Arena *arena;
    double low, high;
    bool were_passed; /* by any element, or on the way to one */
} Limits;

typedef Element Operator(Element a, Element b);
Operator plus, times, lesser, greater, modulo;

Model model_zeros(Arena *arena, int rank, const int *shape);
int model_count(const Model *model);
/* By its position in C order. */
Element *model_at(const Model *model, int position);
Model model_copy(Arena *arena, const Model *model);

/* These three are views. */
Model model_range(Model model, int axis, int start, int count, int step);
Model model_index(Model model, int axis, int index);
Model model_transpose(Model model, const int *axes);

/* With broadcasting. */
Model model_combine(Limits *limits, Operator *operator, Model a, Model b);
Model model_scan(Limits *limits, Operator *operator, Model model, int axis);
Model model_reduce(Limits *limits, Operator *operator, Model model, int axis);
/* Along an axis, the indices in the stable order of `sign` times the elements. */
Model model_order(Arena *arena, Model model, int axis, int sign);
/* For each element of `indices`, the one of `model` that has that index on the axis. */
Model model_take(Arena *arena, Model model, int axis, Model indices);
/* Of vectors and matrices. */
Model model_dot(Limits *limits, Model a, Model b);
