/* Kernels in which each cell works along a whole row or column, with local arrays, as a tridiagonal
 * solve or a recursive filter does. */
#include "base/numbers.h"
#include "tests/random/writer.h"

typedef struct Line {
    const char *type;
    bool is_column;
    bool is_set; /* through a collector; otherwise it is returned */
} Line;

/* `along` and `across` are offsets from the loop's element. */
static void write_place(Writer *writer, const Line *line, int along, int across) {
    SAY(writer, line->is_column ? "[i + %d, j + %d]" : "[j + %d, i + %d]",
        line->is_column ? along : across, line->is_column ? across : along);
}

/* `back` leads to the element that the last round had. */
static void write_term(Writer *writer, const Line *line, int back, int margin) {
    const char *local = chance(writer, 50) ? "c" : "d";
    int reach = margin + chance(writer, writer->risk);
    switch (between(writer, 0, 5)) {
    case 0: SAY(writer, "level"); break;
    case 1: SAY(writer, "%s[i + %d]", local, between(writer, -reach, reach)); break;
    case 2:
    case 3: SAY(writer, "%s[i + %d]", local, reach ? back : 0); break;
    default:
        SAY(writer, "a");
        write_place(writer, line, between(writer, -2, 2), between(writer, -1, 1));
    }
}

static void write_value(Writer *writer, const Line *line, int back, int margin) {
    for (int count = between(writer, 1, 3); count; count--) {
        write_term(writer, line, back, margin);
        SAY(writer, count > 1 ? " / 2 - " : " + 1");
    }
}

static void write_loop(Writer *writer, const Line *line, bool is_last) {
    static const char *const TARGETS[] = {"c[i]", "d[i]", "d[i]", "level"};
    static const char *const GUARDS[] = {"if i % 3 != 1 ", "if level > 0 ", "if j % 2 == 0 "};
    int margin = chance(writer, is_last ? 30 : 80), back = chance(writer, 50) ? -1 : 1;
    SAY(writer, back < 0 ? "\nfor i in %d..n - %d {" : "\nfor i in n - %d..%d by -1 {",
        margin + (back > 0), margin - (back > 0));
    for (int count = between(writer, 1, 3); count; count--) {
        text_add(writer->text, "\n%s{ %s = ", chance(writer, 15) ? PICK(writer, GUARDS) : "",
                 PICK(writer, TARGETS));
        write_value(writer, line, back, margin);
        SAY(writer, chance(writer, 5) ? "; } if level > 2 { break; }" : "; }");
    }
    if (line->is_set && (is_last || chance(writer, 20))) {
        text_add(writer->text, "\n%s{ emit d[i] to b",
                 chance(writer, 20) ? PICK(writer, GUARDS) : "");
        write_place(writer, line, chance(writer, writer->risk), 0);
        SAY(writer, "; }");
    }
    SAY(writer, "\n}");
}

static void write_kernel(Writer *writer, const Line *line, const char *name) {
    static const char *const MODES[] = {"fill(2)", "fill(0)", "clamp", "wrap"};
    const char *type = line->type, *shape = line->is_column ? "[n, m]" : "[m, n]";
    SAY(writer, "\nkernel %s(a: %s%s %s) -> ", name, type, shape, PICK(writer, MODES));
    if (line->is_set)
        SAY(writer, "(b: set %s%s%s)", type, shape, chance(writer, 70) ? " from a" : "");
    else
        SAY(writer, "%s[n]", type);
    SAY(writer, " over (j: m) {\nvar c: %s[n];\nvar d: %s[n];\nvar level: %s = 1;", type, type,
        type);
    for (int count = between(writer, 1, 3); count; count--)
        write_loop(writer, line, count == 1);
    if (!line->is_set)
        SAY(writer, "%s\nreturn d;", chance(writer, 20) ? "\nif level > 1 { return c; }" : "");
    SAY(writer, "\n}");
}

void write_line_program(Writer *writer, const char *clauses) {
    bool has_floats = writer->floats == FLOATS_WILD && chance(writer, 85);
    const char *type = !has_floats ? "i32" : chance(writer, 50) ? "f32" : "f64";
    write_kernel(writer, &(Line){type, .is_set = chance(writer, 50)}, "rows");
    write_kernel(writer, &(Line){type, .is_column = true, .is_set = true}, "columns");
    SAY(writer, "\nplan lines(a: %s[h, w]) -> (a, b) { let b = rows(a); a = columns(b); }", type);
    for (int run = 0; run < 2; run++) {
        int h = between(writer, 1, 20 + 50 * run), w = between(writer, 1, 12 + 60 * run);
        SAY(writer, "\n//> run lines a=%s(%d, %d) %s", random_filling(writer, 15), h, w, clauses);
    }
}
