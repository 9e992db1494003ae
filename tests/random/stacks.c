/* Loops over an array whose first axis holds fields or time levels, which are taken out and put
 * back one by one, and stencils whose offsets come in a table. */
#include "tests/random/writer.h"

static void write_field(Writer *writer, int fields) {
    SAY(writer, "%c[", "qqqr"[between(writer, 0, 3)]);
    if (chance(writer, 50))
        SAY(writer, "%d]", between(writer, 0, fields - 1));
    else
        SAY(writer, "(t + %d) %% %d]", between(writer, 0, fields - 1), fields);
}

static void write_operand(Writer *writer, int fields) {
    if (chance(writer, 15))
        SAY(writer, "kept");
    else
        write_field(writer, fields);
}

static void write_value(Writer *writer, int fields) {
    static const char *const FORMS[][3] = {{"near(", ", ", ")"},
                                           {"near(", ", ", ")"},
                                           {"listed(", ", ", ", d)"},
                                           {"rim(", ", ", ")"},
                                           {"(", " - ", ")"}};
    if (chance(writer, 12)) {
        write_operand(writer, fields);
        return;
    }
    const char *const *form = PICK(writer, FORMS);
    for (int side = 0; side < 2; side++) {
        SAY(writer, "%s", form[side]);
        write_operand(writer, fields);
    }
    SAY(writer, "%s", form[2]);
}

static void write_statement(Writer *writer, int fields) {
    static const char *const WHOLE[] = {"q = couple(q);",
                                        "q = couple(q);",
                                        "r = couple(q);",
                                        "(q, r) = (r, q);",
                                        "r = q;",
                                        "for c in 0..n { q[c] = near(q[c], q[0]); }",
                                        "for c in 1..n { q[c] = listed(q[c - 1], r[c], d); }",
                                        "q[0, 1, 2] += 1;",
                                        "q[t % n, 1] = q[0, 0];",
                                        "r[1, 0, 0] = q[t % n, 2, 1];",
                                        "r[0, 0, 0] = max(q);",
                                        "if q[0, 1, 1] > q[1, 1, 1] { kept = q[1]; }"};
    int kind = between(writer, 0, 9);
    bool is_occasional = chance(writer, 20);
    SAY(writer, is_occasional ? "\nif t %% $p == 0 { " : "\n");
    if (kind < 3) {
        SAY(writer, "%s", PICK(writer, WHOLE));
    } else {
        if (kind == 3)
            SAY(writer, "kept");
        else
            write_field(writer, fields);
        SAY(writer, chance(writer, 15) ? " += " : " = ");
        write_value(writer, fields);
        SAY(writer, ";");
    }
    SAY(writer, is_occasional ? " }" : "");
}

static void write_kernels(Writer *writer) {
    static const char *const MODES[] = {"clamp", "wrap", "mirror", "fill(3)"};
    SAY(writer, "\nkernel near(a: T[h, w] %s, b: T[h, w]) -> T over (y: h, x: w) {",
        PICK(writer, MODES));
    SAY(writer, "\nreturn a[y - 1, x] - a[y + 1, x + 1] + b[y, x];\n}");
    SAY(writer, "\nkernel rim(a: T[h, w], b: T[h, w]) -> (v: set T[h, w] from a) over (x: w) {");
    SAY(writer, "\nemit b[1, x] - a[h - 2, x] to v[%s, x];\n}", chance(writer, 50) ? "0" : "h - 1");
    SAY(writer, "\nkernel listed(a: T[h, w] %s, b: T[h, w], d: i32[m, 2]) -> T over (y: h, x: w) {",
        PICK(writer, MODES));
    SAY(writer, "\nvar s = b[y, x];");
    SAY(writer, "\nfor k in 0..m { s = a[y + d[k, 0], x - d[k, 1]] - s; }\nreturn s;\n}");
    SAY(writer, "\nkernel couple(q: T[n, h, w] clamp) -> T over (c: n, y: h, x: w) {");
    SAY(writer, "\nreturn q[c, y, x] - q[n - 1 - c, y, x + %d] + q[0, y - 1, x];\n}",
        between(writer, -1, 1));
}

void write_stack_program(Writer *writer, const char *clauses) {
    static const char *const TYPES[] = {"i32", "u32", "u8", "i16", "f32", "f64"};
    int fields = chance(writer, 10) ? 9 : between(writer, 2, 4);
    SAY(writer, "\ntype T = %s;",
        TYPES[between(writer, 0, writer->floats == FLOATS_WILD ? COUNT_OF(TYPES) - 1 : 3)]);
    write_kernels(writer);
    SAY(writer, "\nplan stacks(a: i32[n, h, w], d: i32[m, 2], steps: i32) -> (q%s) {",
        chance(writer, 50) ? ", r, kept" : "");
    SAY(writer, "\nvar (q, r, kept) = (T(a), T(a + 1), T(a[1]));\nfor t in 0..steps {");
    for (int count = between(writer, 1, 5); count > 0; count--)
        write_statement(writer, fields);
    SAY(writer, "\n}\n}");
    int h = between(writer, 3, 30), w = between(writer, 3, 70), offsets = between(writer, 1, 5);
    for (int i = 0; i < 2; i++)
        SAY(writer, "\n//> run stacks a=noise(%d, %d, %d) d=whole(%d, 2) in %s steps=%d %s", fields,
            h, w, offsets, i ? "-1..2" : "-2..3", between(writer, 2, 9), clauses);
}
