#include "tests/random/operations.h"

#include <string.h>

enum { MOST_ELEMENTS = 900 };

#define FORMAT(...) text_format(program->writer->arena, __VA_ARGS__)

static Model written(Model model, const char *text) {
    model.text = text;
    return model;
}

/* The plan's parameter `z` is zero, which the checker cannot know. */
static const char *number_text(ArrayProgram *program, int number) {
    return FORMAT(chance(program->writer, 30) ? "%d + z" : "%d", number);
}

static Model add_parameter(ArrayProgram *program, const char *type, Model model) {
    Writer *writer = program->writer;
    Text declared = {.arena = writer->arena};
    model.text = fresh_name(writer, "p");
    text_add(&declared, "%s: %s", model.text, type);
    for (int axis = 0; axis < model.rank; axis++)
        text_add(&declared, "%s%s", axis ? ", " : "[",
                 chance(writer, 20) ? FORMAT("%d", model.shape[axis]) : fresh_name(writer, "n"));
    PUSH(writer->arena, program->parameters, FORMAT("%s]", text_string(&declared)));
    PUSH(writer->arena, program->arguments, model);
    return model;
}

Model new_argument(ArrayProgram *program, int rank, const int *shape) {
    Writer *writer = program->writer;
    Model model = model_zeros(writer->arena, rank, shape);
    int high = chance(writer, 25) ? 40 : 3, low = program->limits.low < 0 ? -high : 0;
    for (int i = 0; i < model_count(&model); i++) {
        model.elements[i] = between(writer, low, high);
        model.elements[i] += program->is_complex ? between(writer, low, high) * I : 0;
    }
    return add_parameter(program, "T", model);
}

Model argument_for(ArrayProgram *program, const Model *model) {
    int rank = between(program->writer, 1, model->rank), shape[MODEL_AXES];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = chance(program->writer, 25) ? 1 : model->shape[model->rank - rank + axis];
    return new_argument(program, rank, shape);
}

/* ---- Views ---- */

static Model random_range(ArrayProgram *program, Model model, int axis, Text *text) {
    static const int STEPS[] = {1, 1, 1, 1, -1, -1, 2, 3, -2};
    Writer *writer = program->writer;
    int extent = model.shape[axis], step = PICK(writer, STEPS);
    int low = chance(writer, 60) ? 0 : between(writer, 0, extent / 2);
    int high = chance(writer, 60) ? extent - 1 : between(writer, low, extent - 1);
    int start = step > 0 ? low : high, last = step > 0 ? high : low;
    bool has_start = start != (step > 0 ? 0 : extent - 1) || chance(writer, 20);
    bool has_end = last != (step > 0 ? extent - 1 : 0) || chance(writer, 20);
    text_add(text, "%s..", has_start ? number_text(program, start) : "");
    text_add(text, "%s", has_end ? number_text(program, last + (step > 0 ? 1 : -1)) : "");
    if (step != 1)
        text_add(text, " by %s", number_text(program, step));
    return model_range(model, axis, start, (last - start) / step + 1, step);
}

Model random_slice(ArrayProgram *program, Model model) {
    Writer *writer = program->writer;
    Text text = {.arena = writer->arena};
    text_add(&text, "%s", model.text);
    int given = chance(writer, 70) ? model.rank : between(writer, 1, model.rank);
    for (int i = 0, axis = 0; i < given; i++) {
        text_add(&text, i ? ", " : "[");
        if (model.rank == 1 || chance(writer, 85)) {
            model = random_range(program, model, axis++, &text);
            continue;
        }
        int index = between(writer, 0, model.shape[axis] - 1);
        text_add(&text, "%s", number_text(program, index));
        model = model_index(model, axis, index);
    }
    return written(model, FORMAT("%s]", text_string(&text)));
}

static Model transposed(ArrayProgram *program, Model model) {
    int axes[MODEL_AXES] = {0};
    bool reverses = chance(program->writer, 30);
    for (int axis = 0; axis < model.rank; axis++) {
        int place = reverses ? 0 : between(program->writer, 0, axis);
        memmove(axes + place + 1, axes + place, sizeof(int) * (size_t)(axis - place));
        axes[place] = axis;
    }
    const char *listed = "";
    for (int axis = 0; !reverses && axis < model.rank; axis++)
        listed = FORMAT("%s, %d", listed, axes[axis]);
    return written(model_transpose(model, axes), FORMAT("transpose(%s%s)", model.text, listed));
}

static Model reshaped(ArrayProgram *program, Model model) {
    Writer *writer = program->writer;
    int rank = between(writer, 1, MODEL_AXES), shape[MODEL_AXES] = {1, 1, 1, 1, 1, 1, 1};
    for (int left = model_count(&model), factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            shape[between(writer, 0, rank - 1)] *= factor;
    const char *listed = "";
    for (int axis = 0; axis < rank; axis++)
        listed = FORMAT("%s, %s", listed, number_text(program, shape[axis]));
    Model result = model_zeros(writer->arena, rank, shape);
    result.elements = model_copy(writer->arena, &model).elements;
    return written(result, FORMAT("reshape(%s%s)", model.text, listed));
}

static Model gathered(ArrayProgram *program, Model model) {
    Writer *writer = program->writer;
    Model order = model_zeros(writer->arena, 1, (int[]){between(writer, 1, model.shape[0] + 2)});
    for (int i = 0; i < order.shape[0]; i++)
        order.elements[i] = between(writer, 0, model.shape[0] - 1);
    order = add_parameter(program, "i32", order);
    Model rows = {model.rank, .strides = {1}, .elements = order.elements};
    for (int axis = 0; axis < model.rank; axis++)
        rows.shape[axis] = axis ? model.shape[axis] : order.shape[0];
    return written(model_take(writer->arena, model, 0, rows),
                   FORMAT("%s[%s]", model.text, order.text));
}

/* ---- Arithmetic ---- */

static Model combined_with(ArrayProgram *program, Model a, Model b) {
    static const struct {
        Operator *operator;
        const char *form;
    } FORMS[] = {{plus, "(%s + %s)"},
                 {times, "(%s * %s)"},
                 {lesser, "min(%s, %s)"},
                 {greater, "max(%s, %s)"}};
    int choice = between(program->writer, 0, program->is_complex ? 1 : 3);
    bool swaps = chance(program->writer, 50);
    return written(model_combine(&program->limits, FORMS[choice].operator, a, b),
                   FORMAT(FORMS[choice].form, (swaps ? b : a).text, (swaps ? a : b).text));
}

static Model combined(ArrayProgram *program, Model model) {
    return combined_with(program, model, argument_for(program, &model));
}

static const char *axis_text(ArrayProgram *program, const Model *model, int axis) {
    return FORMAT(", axis = %d", chance(program->writer, 20) ? axis - model->rank : axis);
}

/* One over the whole array gives a scalar, which then meets the array. */
static Model reduced(ArrayProgram *program, Model model) {
    static const char *const NAMES[] = {"sum", "product", "min", "max", "argmin", "argmax"};
    static Operator *const OPERATORS[] = {plus, times, lesser, greater};
    Writer *writer = program->writer;
    int choice = between(writer, 0, program->is_complex ? 1 : 5);
    bool is_whole = model.rank == 1 || chance(writer, 25);
    int axis = is_whole ? 0 : between(writer, 0, model.rank - 1);
    Model terms = model_copy(writer->arena, &model);
    if (is_whole)
        terms = (Model){1, {model_count(&model)}, {1}, .elements = terms.elements};
    if (choice >= COUNT_OF(OPERATORS))
        terms = model_range(model_order(writer->arena, terms, axis, choice % 2 ? -1 : 1), axis, 0,
                            1, 1);
    Model result = model_reduce(&program->limits, OPERATORS[choice % 4], terms, axis);
    result.text = FORMAT("T(%s(%s%s))", NAMES[choice], model.text,
                         is_whole ? "" : axis_text(program, &model, axis));
    return is_whole ? combined_with(program, model, result) : result;
}

static Model scanned(ArrayProgram *program, Model model) {
    bool has_axis = chance(program->writer, 70);
    int axis = has_axis ? between(program->writer, 0, model.rank - 1) : model.rank - 1;
    return written(
        model_scan(&program->limits, plus, model, axis),
        FORMAT("T(scan(%s%s))", model.text, has_axis ? axis_text(program, &model, axis) : ""));
}

/* Of a matrix, or the first one in the array, with a new vector or matrix on either side. */
static Model dotted(ArrayProgram *program, Model model) {
    Writer *writer = program->writer;
    while (model.rank > 2)
        model = written(model_index(model, 0, 0), FORMAT("%s[0]", model.text));
    bool is_first = chance(writer, 50);
    int shared = model.shape[is_first ? model.rank - 1 : 0], other = between(writer, 1, 20);
    int rank = model.rank == 1 ? 2 : between(writer, 1, 2);
    Model factor = new_argument(
        program, rank, is_first || rank == 1 ? (int[]){shared, other} : (int[]){other, shared});
    Model a = is_first ? model : factor, b = is_first ? factor : model;
    return written(model_dot(&program->limits, a, b), FORMAT("T(dot(%s, %s))", a.text, b.text));
}

static Model sorted(ArrayProgram *program, Model model) {
    Arena *arena = program->writer->arena;
    Model order = model_order(arena, model, model.rank - 1, 1);
    if (chance(program->writer, 50))
        return written(order, FORMAT("T(argsort(%s))", model.text));
    return written(model_take(arena, model, model.rank - 1, order), FORMAT("sort(%s)", model.text));
}

static Model shrunk(ArrayProgram *program, Model model) {
    return written(
        model_combine(&program->limits, modulo, model, (Model){.elements = &(Element){5}}),
        FORMAT("(%s %% 5)", model.text));
}

Model random_operation(ArrayProgram *program, Model model) {
    enum { FOR_REALS = 3 }; /* which come last */
    static Model (*const OPERATIONS[])(ArrayProgram *, Model) = {
        random_slice, transposed, reshaped, gathered,           combined,           reduced,
        reduced,      scanned,    dotted,   through_components, through_components, sorted,
        sorted,       shrunk};
    int choices = COUNT_OF(OPERATIONS) - (program->is_complex ? FOR_REALS : 0);
    for (;;) {
        ArrayProgram before = *program;
        Model result = OPERATIONS[between(program->writer, 0, choices - 1)](program, model);
        model_combine(&program->limits, plus, result, (Model){.elements = &(Element){0}});
        if (!program->limits.were_passed && model_count(&result) <= MOST_ELEMENTS)
            return result;
        *program = before;
    }
}
