/* Kernels that emit far from their own cells: along axes, turned about, where the data says, and
 * over ragged rows. */
#include "base/numbers.h"
#include "tests/random/writer.h"

static const char *const INDICES[] = {"z", "y", "x"}, *const EXTENTS[] = {"d", "h", "w"};
static const char *const COLLECTS[] = {"sum", "sum", "sum", "min", "max", "set"};

/* Each of the collector's axes follows one of the cell's, and the others are reduced. */
static void write_along_axes(Writer *writer, const char *type) {
    Text shape = {.arena = writer->arena}, place = {.arena = writer->arena};
    bool wraps = chance(writer, 35), has_start = chance(writer, 40);
    int axis = between(writer, 0, 2), step = between(writer, 1, 2), margin = between(writer, 0, 1);
    for (int count = between(writer, 1, 3); count; count--, axis = (axis + step) % 3) {
        const char *comma = count > 1 ? ", " : "";
        text_add(&shape, margin ? "%s + 1%s" : "%s%s", EXTENTS[axis], comma);
        if (chance(writer, 30))
            text_add(&place, "%s - 1 - ", EXTENTS[axis]);
        text_add(&place, "%s%s%s", INDICES[axis],
                 (wraps || margin) && chance(writer, 50) ? " + by" : "", comma);
    }
    const char *extents = text_string(&shape), *at = text_string(&place);
    SAY(writer, "\nkernel along(a: %s[d, h, w], start: %s[%s], by: i32)", type, type, extents);
    SAY(writer, " -> (b: %s %s[%s]%s%s) over (z: d, y: h, x: w) {", PICK(writer, COLLECTS), type,
        extents, wraps ? " wrap" : "", has_start ? " from start" : "");
    SAY(writer, "\nif %s { emit a[z, y, x] to b[%s]; }",
        chance(writer, 60) ? "true" : "a[z, y, x] > 0", at);
    if (chance(writer, 20))
        SAY(writer, "\nemit a[z, y, x] / 3 to b[%s];", at);
    SAY(writer, "\n}\nplan axes(a: %s[d, h, w]) -> b {", type);
    SAY(writer, " var b = zeros(%s, %s); for t in 0..2 { b = along(a, b, %d); } }", type, extents,
        wraps ? between(writer, -40, 40) : 1);
}

/* On each axis the collector is as long as the domain, or coarser, or finer. */
static void write_between_grids(Writer *writer, const char *type) {
    Text shape = {.arena = writer->arena};
    int times[3], over[3], margin = between(writer, 0, 2), sites = 1;
    for (int axis = 0; axis < 3; axis++) {
        times[axis] = chance(writer, 40) ? between(writer, 2, 3) : 1;
        over[axis] = times[axis] == 1 && chance(writer, 30) ? between(writer, 2, 4) : 1;
        sites = times[axis] > 1 ? between(writer, 1, 6) : sites;
        text_add(&shape, "%s(%d * %s + %d) / %d", axis ? ", " : "", times[axis], EXTENTS[axis],
                 margin + over[axis] - 1, over[axis]);
    }
    SAY(writer, "\nkernel regrid(a: %s[d, h, w]) -> (b: %s %s[%s]) over (z: d, y: h, x: w) {", type,
        PICK(writer, COLLECTS), type, text_string(&shape));
    int reversed = between(writer, 0, 8);
    for (int site = 0; site < sites; site++) {
        SAY(writer, "\nif %s { emit a[z, y, x] + %d to b[",
            chance(writer, 75) ? "true" : "a[z, y, x] > 0", site);
        for (int axis = 0; axis < 3; axis++)
            SAY(writer, "(%d * (%s%s%s) + %d) / %d%s", times[axis],
                axis == reversed ? EXTENTS[axis] : "", axis == reversed ? " - 1 - " : "",
                INDICES[axis], between(writer, 0, times[axis] - 1 + margin), over[axis],
                axis < 2 ? ", " : "]; }");
    }
    SAY(writer, "\n}");
}

static void write_by_data(Writer *writer, const char *type) {
    bool is_ragged = chance(writer, 50), has_output = chance(writer, 30);
    SAY(writer, "\nkernel deposit(at: i32[n], v: %s[n], bins: i32) -> (%s%s", type,
        has_output ? type : "", has_output ? ", " : "");
    SAY(writer, "b: %s %s[bins] wrap, total: sum %s) over (i: n) {\nvar s = v[i];",
        PICK(writer, COLLECTS), type, type);
    SAY(writer,
        is_ragged ? "\nfor k in at[i] %% 7..min(at[i] %% 11, n) {" : "\nif true { let k = i;");
    for (int count = between(writer, 1, 4); count; count--) {
        SAY(writer, "\nif %s {", chance(writer, 60) ? "true" : "v[k] > 0");
        SAY(writer, " emit v[k] + s to b[at[k] + i / 9 + %d]; }", between(writer, 0, 2));
    }
    SAY(writer, "\ns = s / 2 + v[at[k] %% n];\n}\nemit s to total;%s\n}",
        has_output ? " return s;" : "");
}

/* Few cells, or ragged rows, whose loop does much that no earlier round affects. */
static void write_long_loop(Writer *writer, const char *type) {
    static const char *const TERMS[] = {"v[k]", "v[k - i] * v[k + 1]", "v[at[k]] / 3",
                                        "(k % 3 == i ? v[2 * k] : v[i])", "abs(v[n - 1 - k] / 7)"};
    static const char *const STEPS[] = {"%c = %c + t;", "%c = min(%c, t);", "%c = max(t, %c);",
                                        "if t > %c { %c += 1; }", "%c = t - %c / 2;"};
    bool is_ragged = chance(writer, 50);
    SAY(writer, "\nkernel long_loop(at: i32[n], v: %s[n] %s) -> (%s, %s) over (i: %s) {", type,
        chance(writer, 50) ? "wrap" : "fill(2)", type, type, is_ragged ? "n" : "2");
    SAY(writer, "\nvar (p, q) = (v[i], v[0]);\nfor k in %s {\nvar t = v[k];",
        is_ragged ? "at[i] % 7..min(at[i] % 41, n)" : "i..n");
    for (int name = 'p'; name <= 'q'; name++) {
        SAY(writer, "\nt = t * %s - %s; ", PICK(writer, TERMS), PICK(writer, TERMS));
        SAY(writer, PICK(writer, STEPS), name, name);
    }
    SAY(writer, "\n}\nreturn (p, q);\n}");
}

void write_scatter_program(Writer *writer, const char *clauses) {
    bool has_floats = writer->floats == FLOATS_WILD && chance(writer, 75);
    const char *type = !has_floats ? "i32" : chance(writer, 70) ? "f32" : "f64";
    write_along_axes(writer, type);
    write_between_grids(writer, type);
    write_by_data(writer, type);
    write_long_loop(writer, type);
    for (int run = 0; run < 2; run++) {
        const char *filling = random_filling(writer, 30);
        int d = between(writer, 1, 5), h = between(writer, 1, 9);
        int n = between(writer, 1, 40 + 300 * run), bins = between(writer, 1, 9 + 4000 * run);
        SAY(writer, "\n//> run axes a=%s(%d, %d, %d) %s", filling, d, h,
            between(writer, 1, 6 + 60 * run), clauses);
        SAY(writer, "\n//> run regrid a=%s(%d, %d, %d) %s", filling, d, h,
            between(writer, 1, 6 + 60 * run), clauses);
        SAY(writer, "\n//> run deposit at=whole(%d) in 0..%d v=%s(%d) bins=%d %s", n, bins + 20,
            filling, n, bins, clauses);
        SAY(writer, "\n//> run long_loop at=whole(%d) in 0..300 v=%s(%d) %s", n, filling, n,
            clauses);
    }
}
