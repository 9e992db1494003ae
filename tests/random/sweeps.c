/* Sweeps, each beside one cell that does the same in plain loops. The interpreter runs a sweep in
 * the order that the checker chose, so only that second form can show the order to be wrong. */
#include "tests/random/writer.h"

enum { MOST_READS = 4 };

typedef struct Sweep {
    int rank, reads;
    int direction[3], margin[3], offsets[MOST_READS][3];
    bool has_start;
    const char *type, *mode;
} Sweep;

static const char *const INDICES = "zyx", *const EXTENTS = "dhw";

/* Before a read has left its line on an ordered axis, it may not on a free one. */
static Sweep choose_sweep(Writer *writer) {
    static const char *const MODES[] = {"fill(1)", "clamp", "wrap", "mirror"};
    Sweep sweep = {between(writer, 1, 3), .type = "i32"};
    sweep.reads = between(writer, 1, MOST_READS);
    sweep.has_start = chance(writer, 50);
    sweep.type = writer->floats == FLOATS_WILD && chance(writer, 40) ? "i64" : "i32";
    int ordered = between(writer, 3 - sweep.rank, 2);
    bool has_free = false;
    for (int axis = 3 - sweep.rank; axis < 3; axis++) {
        sweep.direction[axis] = axis == ordered || chance(writer, 50) ? 1 : 0;
        sweep.direction[axis] *= chance(writer, 35) ? -1 : 1;
        sweep.margin[axis] = sweep.has_start ? between(writer, 0, 1) : 0;
        has_free |= !sweep.direction[axis];
    }
    sweep.mode = has_free || chance(writer, 60) ? MODES[0] : PICK(writer, MODES);
    for (int read = 0; read < sweep.reads; read++) {
        bool has_left = false;
        for (int axis = 3 - sweep.rank; axis < 3; axis++) {
            int reach = chance(writer, 25) ? 2 : 1;
            if ((sweep.direction[axis] || (has_left && chance(writer, 30))) && chance(writer, 70))
                sweep.offsets[read][axis] = between(writer, -reach, reach);
            has_left |= sweep.offsets[read][axis] != 0;
        }
    }
    return sweep;
}

/* `offsets` may be null. */
static void write_axes(Writer *writer, const Sweep *sweep, const char *names, const int *offsets) {
    for (int axis = 3 - sweep->rank; axis < 3; axis++) {
        SAY(writer, "%s%c", axis > 3 - sweep->rank ? ", " : "[", names[axis]);
        if (offsets && offsets[axis])
            SAY(writer, " + %d", offsets[axis]);
    }
    SAY(writer, "]");
}

static void write_value(Writer *writer, const Sweep *sweep) {
    SAY(writer, "(a");
    write_axes(writer, sweep, INDICES, NULL);
    for (int read = 0; read < sweep->reads; read++) {
        SAY(writer, " + %d * v", 2 * read + 1);
        write_axes(writer, sweep, INDICES, sweep->offsets[read]);
    }
    SAY(writer, ") %% 1009");
}

static void write_array(Writer *writer, const Sweep *sweep, const char *before, const char *after) {
    SAY(writer, "%s%s", before, sweep->type);
    write_axes(writer, sweep, EXTENTS, NULL);
    SAY(writer, "%s", after);
}

static void write_as_sweep(Writer *writer, const Sweep *sweep) {
    static const char *const ORDERS[] = {" descending", "", " ascending"};
    write_array(writer, sweep, "\nkernel swept(a: ", ") -> (v: ");
    SAY(writer, "%s %s%s) over ", sweep->type, sweep->mode, sweep->has_start ? " from a" : "");
    for (int axis = 3 - sweep->rank; axis < 3; axis++)
        SAY(writer, "%s%c: %d..%c - %d%s", axis > 3 - sweep->rank ? ", " : "(", INDICES[axis],
            sweep->margin[axis], EXTENTS[axis], sweep->margin[axis],
            ORDERS[sweep->direction[axis] + 1]);
    SAY(writer, ") {\nreturn ");
    write_value(writer, sweep);
    SAY(writer, ";\n}");
}

static void write_as_loops(Writer *writer, const Sweep *sweep) {
    write_array(writer, sweep, "\nfn value(a: ", ", v: ");
    write_array(writer, sweep, "", " ");
    SAY(writer, "%s, z: i32, y: i32, x: i32) -> %s { return ", sweep->mode, sweep->type);
    write_value(writer, sweep);
    write_array(writer, sweep, "; }\nkernel looped(a: ", ") -> ");
    write_array(writer, sweep, "", " over (z: 1) {\nlet y = 0;");
    write_array(writer, sweep, "\nvar v: ", sweep->has_start ? ";\nv = a;" : ";");
    for (int axis = 3 - sweep->rank; axis < 3; axis++) {
        int margin = sweep->margin[axis];
        if (sweep->direction[axis] < 0)
            SAY(writer, "\nfor %c in %c - %d..%d by -1 {", INDICES[axis], EXTENTS[axis], margin + 1,
                margin - 1);
        else
            SAY(writer, "\nfor %c in %d..%c - %d {", INDICES[axis], margin, EXTENTS[axis], margin);
    }
    SAY(writer, "\nv");
    write_axes(writer, sweep, INDICES, NULL);
    SAY(writer, " = value(a, v, z, y, x);\n%.*s\nreturn v;\n}", sweep->rank, "}}}");
}

void write_sweep_program(Writer *writer, const char *clauses) {
    static const int LONGEST[][3] = {{1, 1, 300}, {1, 45, 90}, {19, 12, 21}};
    Sweep sweep = choose_sweep(writer);
    write_as_sweep(writer, &sweep);
    write_as_loops(writer, &sweep);
    write_array(writer, &sweep, "\nplan both(a: ", ") -> (v, wrong) {\nlet v = swept(swept(a));");
    SAY(writer, "\nlet wrong = sum(v != looped(looped(a)[0])[0]);\n}");
    for (int i = 0; i < 2; i++) {
        SAY(writer, "\n//> run both a=noise");
        for (int axis = 3 - sweep.rank; axis < 3; axis++)
            SAY(writer, "%s%d", axis > 3 - sweep.rank ? ", " : "(",
                between(writer, 2, LONGEST[sweep.rank - 1][axis]));
        SAY(writer, ") gives wrong=0 %s", clauses);
    }
}
