/* Kernels that emit to elements near their own cells, as push streaming, the assembly of finite
 * elements and line sweeps do. Many cells emit to one element, so their order shows. */
#include "base/numbers.h"
#include "tests/random/writer.h"

enum { COMPONENTS = 3 };

typedef enum Side { NEITHER, FIRST, LAST } Side;

typedef struct Pushing {
    Side components;       /* the array's axis of those */
    bool is_axis;          /* they are one of the domain's too, in the same place */
    bool wraps, is_marked; /* by the collector's mode, and not by a remainder */
    int margin;            /* by which the domain is smaller than the array */
} Pushing;

static void write_indices(Writer *writer, Side side, const char *y, const char *x, const char *c) {
    if (side == FIRST)
        SAY(writer, "%s, ", c);
    SAY(writer, "%s, %s", y, x);
    if (side == LAST)
        SAY(writer, ", %s", c);
}

static const char *near_index(Writer *writer, const Pushing *style, const char *index,
                              const char *extent) {
    int offset = style->wraps ? between(writer, -2, 2) : between(writer, 0, style->margin + 1);
    const char *shift = style->is_axis && chance(writer, 40) ? " + SHIFTS[c]" : "";
    if (style->wraps && !style->is_marked)
        return text_format(writer->arena, "(%s + %d%s + %s) %% %s", index, offset, shift, extent,
                           extent);
    return text_format(writer->arena, "%s + %d%s", index, offset, shift);
}

static void write_emit(Writer *writer, const Pushing *style, const char *collector) {
    static const char *const TESTS[] = {"true", "true", "value < 0", "(x + y) % 3 == 0", "x > 1"};
    const char *y = near_index(writer, style, "y", "h"), *x = near_index(writer, style, "x", "w");
    const char *c = style->is_axis && chance(writer, 70)
                        ? (chance(writer, 50) ? "c" : "2 - c")
                        : text_format(writer->arena, "%d", between(writer, 0, COMPONENTS - 1));
    text_add(writer->text, "\nif %s", PICK(writer, TESTS));
    if (!style->wraps && !chance(writer, writer->risk))
        SAY(writer, " && %s >= 0 && %s < h && %s >= 0 && %s < w", y, y, x, x);
    if (chance(writer, 25)) {
        y = text_format(writer->arena, "value > 0 ? y : %s", y);
        x = text_format(writer->arena, "value > 0 ? x : %s", x);
    }
    SAY(writer, chance(writer, 50) ? " { emit value" : " { emit value / 3 + %d",
        between(writer, 1, 9));
    SAY(writer, " to %s[", collector);
    write_indices(writer, style->components, y, x, c);
    SAY(writer, "]; }");
}

static void write_shape(Writer *writer, const char *type, Side components) {
    SAY(writer, "%s[", type);
    write_indices(writer, components, "h", "w", "3");
    SAY(writer, "]");
}

static void write_push(Writer *writer, const Pushing *style, const char *type, bool may_sum) {
    static const char *const NAMES[] = {"first", "second"};
    SAY(writer, "\nconst SHIFTS = [0, 1, -1];\nkernel push(a: ");
    write_shape(writer, type, style->components);
    SAY(writer, ") -> (");
    for (int i = 0; i < COUNT_OF(NAMES); i++) {
        SAY(writer, "%s: %s ", NAMES[i], may_sum && chance(writer, 50) ? "sum" : "set");
        write_shape(writer, type, style->components);
        SAY(writer, style->wraps && style->is_marked ? " wrap" : "");
        SAY(writer, chance(writer, 75) ? " from a, " : ", ");
    }
    SAY(writer, "most: max %s) over (", type);
    write_indices(writer, style->is_axis ? style->components : NEITHER,
                  text_format(writer->arena, "y: h - %d", style->margin),
                  text_format(writer->arena, "x: w - %d", style->margin), "c: 3");
    SAY(writer, ") {\nlet value = a[");
    write_indices(writer, style->components, "y", "x", style->is_axis ? "c" : "1");
    SAY(writer, "];\nemit value to most;");
    for (int i = 0; i < COUNT_OF(NAMES); i++) {
        for (int count = between(writer, 1, 4); count; count--)
            write_emit(writer, style, NAMES[i]);
        SAY(writer, chance(writer, 15) ? "\nif y == 3 { return; }" : "");
    }
    SAY(writer, "\n}\nplan pushes(a: ");
    write_shape(writer, type, style->components);
    SAY(writer, ") -> (a, b, most) {\nvar b = a;\nvar most: %s = 0;", type);
    SAY(writer, "\nfor t in 0..3 { (a, b, most) = push(a); }\n}");
}

/* Each cell has elements of its own, unless it reaches too far. */
static void write_sweep(Writer *writer, const char *type) {
    static const char *const SWEEPS[] = {
        "over (x: w) { var s = a[0, x]; for y in 0..h { s = s / 2 + a[y, x]; emit s to b[y, x]; } "
        "}",
        "over (y: h) { for x in w - 1..0 by -1 { emit a[y, x - 1] to b[y, x]; emit 1 to b[y, 0]; } "
        "}",
        "over (y: h, x: w / 2) { let at = 2 * x + y % 2; emit a[y, at] + 1 to b[y, at]; }",
        "over (y: h, x: w / 2 - 1) { for i in 0..3 { emit a[y, x] to b[y, 2 * x + i]; } }",
        "over (y: h, x: w + 1) { if a[y, x % w] > 0 { emit 7 to b[y, x]; } }",
        "over (y: h, x: w) { emit 5 to b[y, x + 1]; emit -a[y, x] to b[y, x + 1]; }"};
    SAY(writer, "\nkernel sweep(a: %s[h, w], start: %s[h, w]) -> (b: set %s[h, w] wrap%s) ", type,
        type, type, chance(writer, 75) ? " from start" : "");
    text_add(writer->text, "%s", PICK(writer, SWEEPS));
    SAY(writer, "\nplan sweeps(a: %s[h, w]) -> (a, b) { var b = sweep(a, a);", type);
    SAY(writer, " for t in 0..2 { b = sweep(a, b); a = sweep(b, b); } }");
}

void write_push_program(Writer *writer, const char *clauses) {
    bool has_floats = writer->floats == FLOATS_WILD && chance(writer, 75);
    const char *type = !has_floats ? "i32" : chance(writer, 50) ? "f32" : "f64";
    Pushing style = {.components = (Side)between(writer, NEITHER, LAST)};
    style.is_axis = style.components && chance(writer, 50);
    style.wraps = chance(writer, 50);
    style.is_marked = chance(writer, 70);
    style.margin = style.wraps ? 0 : between(writer, 0, 2);
    write_push(writer, &style, type, has_floats);
    write_sweep(writer, type);
    for (int run = 0; run < 2; run++) {
        const char *h = text_format(writer->arena, "%d", between(writer, 2, 6 + 10 * run));
        const char *w = text_format(writer->arena, "%d", between(writer, 6, 8 + 70 * run));
        const char *filling = random_filling(writer, 30);
        SAY(writer, "\n//> run pushes a=%s(", filling);
        write_indices(writer, style.components, h, w, "3");
        SAY(writer, ") %s\n//> run sweeps a=%s(%s, %s) %s", clauses, filling, h, w, clauses);
    }
}
