/* Indices, in the many spellings that the engine must see through or must not be fooled by. */
#include "tests/random/writer.h"

#include <stdlib.h>
#include <string.h>

static const char *const AFFINE_FORMS[] = {
    "$x",
    "$x",
    "($x + $k)",
    "($x + $k)",
    "($x - $p)",
    "($k * $x + $k)",
    "($n - $p - $x)",
    "($x + $x)",
    "($x - $x + $k)",
    "($x * $n + $x)",
    "($x / $p)",
    "($x + 2147483640)",
    "($x * 1073741824)",
    "($n / $p)",
    "($x << 1)",
    "i32(i64($x) + $k)",
    "i32(u8($x + 250))",
};

/* Whole numbers held in floats, as code from a language with no integers has them. */
static const char *const FLOAT_INDICES[] = {
    "i32(f32($x) + $k)",
    "i32(f64($x) - $p)",
    "i32(floor(f32($x) / $p))",
    "i32(f32($x) * $k + 0.5)",
    "i32(f32($x) + 16777210 - 16777210)",
    "i32(f64($x) * f64($n) + f64($x))",
    "i32(f32($x) - 0.5)",
    "i32((f32($x) - $p) / f32($n))",
    "i32(floor(f32($x) * (1 / f32($n))))",
    "i32(f32($x) < $p ? f32($n) - 1 : rem(f32($x) - $p, f32($n)))",
};

/* In these, I is an index and E an extent. The first few keep a near index near. */
enum { NEAR_GUARDS = 12 };
static const char *const GUARDS[] = {
    "clamp(I, 0, E - 1)",
    "min(max(I, 0), E - 1)",
    "max(0, min(E - 1, I))",
    "(I % E)",
    "((I + E) % E)",
    "(I < 0 ? 0 : I >= E ? E - 1 : I)",
    "rem(rem(I, E) + E, E)",
    "(I < 0 ? E - 1 : I >= E ? 0 : I)",
    "clamp(I < 0 ? I + E : I >= E ? I - E : I, 0, E - 1)",
    "((I & (E - 1)) % E)",
    "min(abs(I % 100000), E - 1)",
    "i32((f32(I) + f32(E)) % f32(E))",
    "(I >= 0 && I < E ? I : 0)",
    "rem(abs(I % 1000), E)",
    "i32(u32(I) % u32(E))",
    "(E - 1 - I % E)",
};

const char *random_counter(Writer *writer) {
    const Scope *scope = &writer->scope;
    if (scope->rank && chance(writer, 35))
        return scope->axes[scope->rank - 1].index; /* the one that differs from lane to lane */
    return PICK_ITEM(writer, scope->counters);
}

void write_affine(Writer *writer) {
    bool in_floats = writer->floats == FLOATS_WILD && chance(writer, 12);
    SAY(writer, "%s", in_floats ? PICK(writer, FLOAT_INDICES) : PICK(writer, AFFINE_FORMS));
}

/* Fills a template in once, so that the text can be used several times. */
static const char *filled_in(Writer *writer, const char *template) {
    Text *outer = writer->text;
    Text text = {.arena = writer->arena};
    writer->text = &text;
    SAY(writer, "%s", template);
    writer->text = outer;
    return text_string(&text);
}

static void write_guarded(Writer *writer, const char *guard, const char *index,
                          const char *extent) {
    for (; *guard; guard++) {
        if (*guard == 'I')
            text_add(writer->text, "%s", index);
        else if (*guard == 'E')
            text_add(writer->text, strchr(extent, ' ') ? "(%s)" : "%s", extent);
        else
            text_add(writer->text, "%c", *guard);
    }
}

static const char *shifted(Writer *writer, const Axis *axis, int offset) {
    if (offset == 0)
        return axis->index;
    return text_format(writer->arena, "(%s %c %d)", axis->index, offset < 0 ? '-' : '+',
                       abs(offset));
}

void write_near_index(Writer *writer, const Axis *axis, int offset, const char *extent) {
    bool inside = !extent || (abs(offset) <= axis->margin && strcmp(axis->extent, extent) == 0);
    bool bare = inside || chance(writer, writer->risk);
    write_guarded(writer, bare ? "I" : GUARDS[between(writer, 0, NEAR_GUARDS - 1)],
                  shifted(writer, axis, offset), extent);
}

static void write_far_index(Writer *writer, const char *extent) {
    const char *index = filled_in(writer, chance(writer, 60) ? "$a" : "$i");
    bool bare = !extent || chance(writer, writer->risk);
    write_guarded(writer, bare ? "I" : PICK(writer, GUARDS), index, extent);
}

void write_element(Writer *writer, const Array *array) {
    const Scope *scope = &writer->scope;
    bool near =
        !array->local && array->rank <= scope->rank && (scope->near_only || chance(writer, 65));
    SAY(writer, "%s[", array->name);
    for (int axis = 0; axis < array->rank; axis++) {
        const char *extent = array->excused[axis] ? NULL : array->extents[axis];
        SAY(writer, "%s", axis ? ", " : "");
        if (near && (scope->near_only || chance(writer, 90)))
            write_near_index(writer, &scope->axes[scope->rank - array->rank + axis],
                             chance(writer, 45) ? 0 : between(writer, -2, 2), extent);
        else if (array->local && chance(writer, 50))
            SAY(writer, "$p %% %s", extent);
        else
            write_far_index(writer, extent);
    }
    SAY(writer, "]");
}
