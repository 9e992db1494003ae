/* Loops of array expressions, stores to slices and ghost cells, in any type. */
#include "tests/random/writer.h"

typedef struct Form {
    Writer *writer;
    const char *type;
    bool is_whole, is_complex;
} Form;

/* Ranges of one length. N stands for the extent. */
static const char *const RANGES[][4] = {
    {"..", "0..N", ".. by -1", "0.."},
    {"1..N - 1", "..N - 2", "2..", "N - 2..0 by -1"},
    {"1..N - 1", "..N - 2", "2..", "1..N - 1"},
    {"1..", "..N - 1", "1..N", "N - 1..0 by -1"},
    {"1..N - 1 by 2", "..N - 2 by 2", "2.. by 2", "1..N - 1 by 2"},
    {"0", "1", "N - 2", "N - 1"},
    {"0", "N - 1", "t % N", "N / 2"},
    {"..2", "N - 4..N - 2", "N - 2..", "3..1 by -1"}};
enum { FIRST_INDEX = 5, LAST_INDEX = 6 };

static void write_slice(const Form *form, const int *families) {
    Writer *writer = form->writer;
    SAY(writer, "%c[", "uuv"[between(writer, 0, 2)]);
    for (int axis = 0; axis < 2; axis++) {
        for (const char *at = PICK(writer, RANGES[families[axis]]); *at; at++)
            SAY(writer, "%c", *at == 'N' ? "hw"[axis] : *at);
        SAY(writer, axis ? "]" : ", ");
    }
}

static void write_formula(const Form *form, const int *families, int depth) {
    static const char *const PAIRS[][3] = {
        {"(", " + ", ")"},   {"(", " - ", ")"},   {"(", " * ", ")"}, {"(3 * ", " - ", ")"},
        {"min(", ", ", ")"}, {"max(", ", ", ")"}, {"(", " ^ ", ")"}, {"(", " / ", ")"}};
    Writer *writer = form->writer;
    if (depth == 0) {
        write_slice(form, families);
        return;
    }
    const char *const *pair =
        PAIRS[between(writer, 0, form->is_complex ? 3 : 5 + 2 * form->is_whole)];
    for (int side = 0; side < 2; side++) {
        SAY(writer, "%s", pair[side]);
        write_formula(form, families, between(writer, 0, depth - 1));
    }
    SAY(writer, "%s", pair[2]);
}

static void write_store(const Form *form, const int *families, int depth) {
    Writer *writer = form->writer;
    SAY(writer, "\n");
    write_slice(form, families);
    SAY(writer, chance(writer, 25) ? " += " : " = ");
    write_formula(form, families, depth);
    SAY(writer, ";");
}

static void write_statement(const Form *form) {
    static const char *const WHOLE[] = {"u = near(u);",
                                        "u = near(u);",
                                        "v = near(u - v);",
                                        "u = inner(u);",
                                        "u = inner(u);",
                                        "(u, v) = (v, u);",
                                        "v = u[t % h] - v;",
                                        "u += reshape(v[.., 0], h, 1);",
                                        "v = u == v ? u : 2 * v;",
                                        "u = transpose(near(transpose(u)));"};
    Writer *writer = form->writer;
    int families[2] = {between(writer, 0, COUNT_OF(RANGES) - 1)};
    families[1] = between(writer, 0, COUNT_OF(RANGES) - 1);
    int kind = between(writer, 0, 9);
    if (kind < 3) {
        SAY(writer, "\n%s", PICK(writer, WHOLE));
    } else if (kind < 7) {
        write_store(form, families, between(writer, 0, 2));
    } else if (kind < 9 || form->is_complex) {
        for (int side = 0; side < 4; side++)
            SAY(writer, side < 2 ? "\nu[%s, ..] = u[%s, ..];" : "\nu[.., %s] = u[.., %s];",
                (const char *[]){"0", "h - 1", "0", "w - 1"}[side],
                (const char *[]){"1", "h - 2", "1", "w - 2"}[side ^ chance(writer, 30)]);
        SAY(writer, "\nu = inner(u);");
    } else {
        SAY(writer,
            chance(writer, 50) ? "\nv[0] = max(u, axis = 0);" : "\nv[.., 1] = min(u, axis = 1);");
    }
}

void write_slice_program(Writer *writer, const char *clauses) {
    static const char *const TYPES[] = {"i32", "u32", "u8",  "i8",  "i16", "u16", "i64",
                                        "u64", "f32", "f64", "f16", "c64", "c128"};
    static const char *const MODES[] = {"clamp", "wrap", "symmetric", "odd", "fill(3)"};
    const char *type =
        TYPES[between(writer, 0, writer->floats == FLOATS_WILD ? COUNT_OF(TYPES) - 1 : 5)];
    Form form = {writer, type, *type == 'i' || *type == 'u', .is_complex = *type == 'c'};
    SAY(writer, "\ntype T = %s;", type);
    SAY(writer, "\nkernel near(a: T[h %s, ", PICK(writer, MODES));
    SAY(writer, "w low mirror high %s]) -> T over (y: h, x: w) {",
        chance(writer, 50) ? "odd" : "fill(3)");
    SAY(writer, "\nreturn a[y - 1, x] - a[y, x + 1] + a[y + 1, x - 1];\n}");
    SAY(writer, "\nkernel inner(a: T[h, w]) -> T from a over (y: 1..h - 1, x: 1..w - 1) {");
    SAY(writer, "\nreturn a[y - 1, x + %d] + a[y + 1, x] - a[y, x - 1] + a[y, x + 1];\n}",
        between(writer, -1, 1));
    SAY(writer, "\nplan slices(a: i32[h, w], b: i32[h, w], steps: i32) -> (u, v) {");
    SAY(writer, "\nvar (u, v) = (T(a), T(b));\nfor t in 0..steps {");
    for (int count = between(writer, 2, 5); count > 0; count--)
        write_statement(&form);
    SAY(writer, "\n}\n}");
    for (int i = 0; i < 2; i++) {
        int h = between(writer, 3, 30), w = between(writer, 3, 70);
        SAY(writer, "\n//> run slices a=noise(%d, %d) b=ramp(%d, %d) steps=%d %s", h, w, h, w,
            between(writer, 1, 5), clauses);
    }
}
