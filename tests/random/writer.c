/* Templates, scopes and declarations. */
#include "tests/random/writer.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/support/views.h"

bool chance(Writer *writer, int percent) {
    return dice_chance(writer->dice, percent);
}

int between(Writer *writer, int low, int high) {
    return dice_between(writer->dice, low, high);
}

lk_type random_number_type(Writer *writer) {
    static const lk_type TYPES[] = {LK_F32, LK_F32, LK_F32, LK_F64, LK_I32,
                                    LK_I32, LK_I32, LK_U32, LK_I64, LK_U8};
    lk_type type = PICK(writer, TYPES);
    return writer->floats == FLOATS_NONE && type_is_float(type) ? LK_I32 : type;
}

lk_type random_type(Writer *writer) {
    return chance(writer, 10) ? LK_BOOL : random_number_type(writer);
}

bool is_tame(const Writer *writer, lk_type type) {
    return writer->floats == FLOATS_TAME && type_is_float(type);
}

bool may_convert(const Writer *writer, lk_type from, lk_type to) {
    return !is_tame(writer, from) || type_is_float(to);
}

void open_cast(Writer *writer, lk_type from, lk_type to) {
    if (from != to)
        say(writer, to, "$T(%s", is_tame(writer, to) && !type_is_float(from) ? "i32(" : "");
}

void close_cast(Writer *writer, lk_type from, lk_type to) {
    if (from != to)
        SAY(writer, "%s)", is_tame(writer, to) && !type_is_float(from) ? ") % 3 - 1" : "");
}

const char *fresh_name(Writer *writer, const char *stem) {
    return text_format(writer->arena, "%s%d", stem, writer->names++);
}

static const char *random_extent(Writer *writer) {
    const Scope *scope = &writer->scope;
    return scope->rank ? scope->axes[between(writer, 0, scope->rank - 1)].extent : "i32(5)";
}

static void fill_in(Writer *writer, lk_type type, char placeholder) {
    static const char *const RELATIONS[] = {"<", "<=", ">", ">=", "==", "!="};
    switch (placeholder) {
    case 'T': text_add(writer->text, "%s", lk_type_name(type)); break;
    case 'e': write_expression(writer, type); break;
    case 'l': write_literal(writer, type); break;
    case 'o': fill_in(writer, type, chance(writer, 40) ? 'l' : 'e'); break;
    case 'b': write_expression(writer, LK_BOOL); break;
    case 'i': write_expression(writer, LK_I32); break;
    case 'u': {
        lk_type from = random_type(writer);
        write_expression(writer, may_convert(writer, from, type) ? from : LK_I32);
        break;
    }
    case 'c': write_comparison(writer); break;
    case 'x': text_add(writer->text, "%s", random_counter(writer)); break;
    case 'a': write_affine(writer); break;
    case 'n': text_add(writer->text, "%s", random_extent(writer)); break;
    case 'r': text_add(writer->text, "%s", PICK(writer, RELATIONS)); break;
    case 'k': text_add(writer->text, "%d", between(writer, -3, 3)); break;
    case 'p': text_add(writer->text, "%d", between(writer, 1, 4)); break;
    default: error_throw(writer->arena->error, LK_ERROR_USAGE, NOWHERE, "no $%c", placeholder);
    }
}

void say(Writer *writer, lk_type type, const char *format, ...) {
    char template[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(template, sizeof template, format, values);
    va_end(values);
    for (const char *at = template; *at; at++) {
        if (*at == '$')
            fill_in(writer, type, *++at);
        else
            text_add(writer->text, "%c%*s", *at, *at == '\n' ? 4 * writer->scope.nesting : 0, "");
    }
}

Scope open_block(Writer *writer) {
    Scope outer = writer->scope;
    SAY(writer, " {");
    writer->scope.nesting++;
    return outer;
}

void close_block(Writer *writer, Scope outer) {
    writer->scope = outer;
    SAY(writer, "\n}");
}

void add_scalar(Writer *writer, const char *name, lk_type type, bool assignable) {
    PUSH(writer->arena, writer->scope.scalars, (Scalar){name, type, assignable});
}

void add_counter(Writer *writer, const char *name, bool assignable) {
    add_scalar(writer, name, LK_I32, assignable);
    PUSH(writer->arena, writer->scope.counters, name);
}

void start_scope(Writer *writer, int rank) {
    static const Axis AXES[MOST_AXES] = {
        {"v", "c", 0}, {"z", "d", 0}, {"y", "h", 0}, {"x", "w", 0}};
    writer->scope = (Scope){.rank = rank};
    for (int i = 0; i < rank; i++) {
        Axis axis = writer->scope.axes[i] = AXES[MOST_AXES - rank + i];
        add_counter(writer, axis.index, false);
    }
}

static void write_mode(Writer *writer, lk_type type) {
    static const char *const MODES[] = {" clamp", " wrap", " mirror", " fill($l)"};
    say(writer, type, "%s", PICK(writer, MODES));
}

void declare_array(Writer *writer, Array array, int mode_chance) {
    bool has_modes = chance(writer, mode_chance);
    bool each_axis = has_modes && chance(writer, 40);
    say(writer, array.type, "%s: $T[", array.name);
    for (int axis = 0; axis < array.rank; axis++) {
        SAY(writer, "%s%s", axis ? ", " : "", array.extents[axis]);
        array.excused[axis] = has_modes && (!each_axis || chance(writer, 85));
        if (each_axis && array.excused[axis])
            write_mode(writer, array.type);
    }
    SAY(writer, "]");
    if (has_modes && !each_axis)
        write_mode(writer, array.type);
    PUSH(writer->arena, writer->scope.arrays, array);
}

void write_extents(Writer *writer, const Array *array) {
    for (int axis = 0; axis < array->rank; axis++)
        SAY(writer, "%s%s", axis ? ", " : "", array->extents[axis]);
}

void write_domain(Writer *writer) {
    for (int i = 0; i < writer->scope.rank; i++) {
        const Axis *axis = &writer->scope.axes[i];
        SAY(writer, "%s%s: %s", i ? ", " : " over (", axis->index, axis->extent);
    }
    SAY(writer, ")");
}

void random_shape(Writer *writer, int rank, int least_extent, int *shape) {
    static const int LARGEST[MOST_AXES][MOST_AXES] = {{300}, {24, 80}, {8, 9, 40}, {3, 4, 5, 24}};
    bool tiny = chance(writer, 20);
    for (int axis = 0; axis < rank; axis++) {
        int largest = tiny ? 4 : LARGEST[rank - 1][axis];
        shape[axis] = (int)most(least_extent, chance(writer, 2) ? 0 : between(writer, 1, largest));
    }
}

const char *random_filling(Writer *writer, int awkward_chance) {
    return chance(writer, awkward_chance) && writer->floats != FLOATS_TAME ? "awkward" : "noise";
}

void write_filled(Writer *writer, const char *name, const char *filling, int rank,
                  const int *shape) {
    SAY(writer, " %s=%s(", name, filling);
    for (int axis = 0; axis < rank; axis++)
        SAY(writer, "%s%d", axis ? ", " : "", shape[axis]);
    SAY(writer, ")");
}
