#include "tests/random/model.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

Element plus(Element a, Element b) {
    return a + b;
}

Element times(Element a, Element b) {
    return a * b;
}

Element lesser(Element a, Element b) {
    return fmin(creal(a), creal(b));
}

Element greater(Element a, Element b) {
    return fmax(creal(a), creal(b));
}

Element modulo(Element a, Element b) {
    return creal(a) - creal(b) * floor(creal(a) / creal(b));
}

Model model_zeros(Arena *arena, int rank, const int *shape) {
    Model model = {.rank = rank};
    int count = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        model.strides[axis] = count;
        count *= model.shape[axis] = shape[axis];
    }
    model.elements = NEW_ARRAY(arena, Element, count);
    return model;
}

int model_count(const Model *model) {
    int count = 1;
    for (int axis = 0; axis < model->rank; axis++)
        count *= model->shape[axis];
    return count;
}

Element *model_at(const Model *model, int position) {
    int offset = 0;
    for (int axis = model->rank - 1; axis >= 0; axis--) {
        offset += position % model->shape[axis] * model->strides[axis];
        position /= model->shape[axis];
    }
    return model->elements + offset;
}

Model model_copy(Arena *arena, const Model *model) {
    Model copy = model_zeros(arena, model->rank, model->shape);
    for (int i = 0; i < model_count(model); i++)
        copy.elements[i] = *model_at(model, i);
    return copy;
}

/* ---- Views ---- */

Model model_range(Model model, int axis, int start, int count, int step) {
    model.elements += (ptrdiff_t)start * model.strides[axis];
    model.shape[axis] = count;
    model.strides[axis] *= step;
    return model;
}

Model model_index(Model model, int axis, int index) {
    model = model_range(model, axis, index, 1, 1);
    for (model.rank--; axis < model.rank; axis++) {
        model.shape[axis] = model.shape[axis + 1];
        model.strides[axis] = model.strides[axis + 1];
    }
    return model;
}

Model model_transpose(Model model, const int *axes) {
    Model view = model;
    for (int axis = 0; axis < model.rank; axis++) {
        view.shape[axis] = model.shape[axes[axis]];
        view.strides[axis] = model.strides[axes[axis]];
    }
    return view;
}

static Model broadcast(Model model, const Model *other) {
    Model view = {(int)most(model.rank, other->rank), .elements = model.elements};
    for (int back = 1; back <= view.rank; back++) {
        int own = back <= model.rank ? model.shape[model.rank - back] : 1;
        view.shape[view.rank - back] =
            own == 1 && back <= other->rank ? other->shape[other->rank - back] : own;
        view.strides[view.rank - back] = own == 1 ? 0 : model.strides[model.rank - back];
    }
    return view;
}

/* ---- Arithmetic ---- */

static Element limited(Limits *limits, Element value) {
    limits->were_passed |= fmin(creal(value), cimag(value)) < limits->low ||
                           fmax(creal(value), cimag(value)) > limits->high;
    return value;
}

Model model_combine(Limits *limits, Operator *operator, Model a, Model b) {
    a = broadcast(a, &b);
    b = broadcast(b, &a);
    Model result = model_zeros(limits->arena, a.rank, a.shape);
    for (int i = 0; i < model_count(&a); i++)
        result.elements[i] = limited(limits, operator(*model_at(&a, i), *model_at(&b, i)));
    return result;
}

/* Here and below, `step` is the distance in C order between neighbours on the axis. */
Model model_scan(Limits *limits, Operator *operator, Model model, int axis) {
    Model result = model_copy(limits->arena, &model);
    for (int i = 0, step = result.strides[axis]; i < model_count(&result); i++)
        if (i / step % result.shape[axis])
            result.elements[i] =
                limited(limits, operator(result.elements[i - step], result.elements[i]));
    return result;
}

Model model_reduce(Limits *limits, Operator *operator, Model model, int axis) {
    return model_index(model_scan(limits, operator, model, axis), axis, model.shape[axis] - 1);
}

Model model_order(Arena *arena, Model model, int axis, int sign) {
    Model order = model_zeros(arena, model.rank, model.shape);
    model = model_copy(arena, &model);
    for (int i = 0, step = order.strides[axis]; i < model_count(&order); i++) {
        int own = i / step % order.shape[axis], first = i - own * step, before = 0;
        for (int other = 0; other < order.shape[axis]; other++) {
            double gap = sign * creal(model.elements[first + other * step] - model.elements[i]);
            before += gap < 0 || (gap == 0 && other < own);
        }
        order.elements[first + before * step] = own;
    }
    return order;
}

Model model_take(Arena *arena, Model model, int axis, Model indices) {
    Model result = model_copy(arena, &indices), first = model;
    memcpy(first.shape, result.shape, sizeof first.shape);
    first.strides[axis] = 0;
    for (int i = 0; i < model_count(&result); i++)
        result.elements[i] =
            model_at(&first, i)[(ptrdiff_t)creal(result.elements[i]) * model.strides[axis]];
    return result;
}

Model model_dot(Limits *limits, Model a, Model b) {
    int shared = a.rank - 1;
    if (b.rank == 2)
        a.shape[a.rank++] = 1;
    return model_reduce(limits, plus, model_combine(limits, times, a, b), shared);
}
