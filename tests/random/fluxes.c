/* Kernels that work out one term at several cells, or only at the cells of one colour. */
#include "tests/random/writer.h"

static void write_term(Writer *writer, int depth) {
    static const char *const LEAVES[] = {"u[y, x]",
                                         "u[y + dy, x + dx]",
                                         "(u[y + dy, x + dx] - u[y, x])",
                                         "(u[y + dy, x + dx] - u[y, x])",
                                         "(v[y, x] + v[y + dy, x + dx])",
                                         "v[y - 1, x + 1]",
                                         "weight[y]",
                                         "1.5"};
    static const char *const PAIRS[][3] = {{"(", " + ", ")"},
                                           {"(", " - ", ")"},
                                           {"(", " * ", ")"},
                                           {"(-", " * ", ")"},
                                           {"(", " / (2 + abs(", ")))"},
                                           {"(", " / (1 + pow(", ", 2)))"},
                                           {"max(", ", ", ")"},
                                           {"(sqrt(1 + abs(", ")) * ", ")"}};
    if (depth == 0) {
        SAY(writer, "%s", PICK(writer, LEAVES));
        return;
    }
    const char *const *pair = PAIRS[between(writer, 0, COUNT_OF(PAIRS) - 1)];
    for (int side = 0; side < 2; side++) {
        SAY(writer, "%s", pair[side]);
        write_term(writer, between(writer, depth / 2, depth - 1));
    }
    SAY(writer, "%s", pair[2]);
}

static void write_uses(Writer *writer) {
    static const char *const PLACES[] = {"y, x, 0, 1",     "y, x, 0, -1",       "y, x, 1, 0",
                                         "y, x, -1, 0",    "y, x - 1, 0, 1",    "y - 1, x, 1, 0",
                                         "y, x + 2, 0, 1", "y + 1, x - 1, 0, 1"};
    static const char *const JOINS[] = {" + ", " - ", " + 0.5 * "};
    SAY(writer, "u[y, x]");
    for (int uses = between(writer, 2, 6); uses; uses--) {
        SAY(writer, "%s", PICK(writer, JOINS));
        SAY(writer, "term(u, v, weight, %s)", PICK(writer, PLACES));
    }
}

void write_flux_program(Writer *writer, const char *clauses) {
    static const char *const MODES[] = {"clamp", "wrap", "mirror", "fill(0)"};
    static const char *const COLOURS[] = {"(x + y) % 2 != colour", "((x ^ y) & 1) == colour",
                                          "(y - x + colour) % 2 == 1 || v[y, x] > 0.5"};
    lk_type type = chance(writer, 50) ? LK_F32 : LK_F64;
    const char *mode = PICK(writer, MODES);
    say(writer, type, "\nfn term(u: $T[h, w] %s, v: $T[h, w] %s, weight: $T[h] clamp,", mode,
        PICK(writer, MODES));
    say(writer, type, " y: i32, x: i32, dy: i32, dx: i32) -> $T {\nreturn ");
    write_term(writer, between(writer, 2, 4));
    say(writer, type, ";\n}\nkernel update(u: $T[h, w], v: $T[h, w], weight: $T[h], colour: i32)");
    say(writer, type, " -> $T over (y: h, x: w) {");
    if (chance(writer, 35))
        SAY(writer, "\nif %s { return u[y, x]; }", PICK(writer, COLOURS));
    SAY(writer, "\nreturn ");
    write_uses(writer);
    SAY(writer, ";\n}");
    for (int colour = 0; colour < 3; colour++) {
        int shape[] = {between(writer, 5, 14), 0};
        shape[1] = between(writer, 50, 100);
        SAY(writer, "\n//> run update colour=%d", colour);
        write_filled(writer, "u", random_filling(writer, 30), 2, shape);
        write_filled(writer, "v", random_filling(writer, 10), 2, shape);
        write_filled(writer, "weight", random_filling(writer, 0), 1, shape);
        SAY(writer, " %s", clauses);
    }
}
