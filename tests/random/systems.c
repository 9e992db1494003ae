/* Solvers as the graph's passes meet them: a state with components on any axis, short pointwise
 * kernels, boundary conditions, point sources, receivers and convergence tests. */
#include "tests/random/writer.h"

#include "base/numbers.h"
#include "tests/support/views.h"

enum { NO_COMPONENTS = -1 };

typedef struct System {
    Writer *writer;
    lk_type type;
    int rank; /* of the state, with its axis of components */
    int component_axis, components;
    const char *index[MOST_AXES], *extent[MOST_AXES];
    int shape[MOST_AXES];
    Text calls; /* the body of the plan's loop */
} System;

/* Joins a text for each axis, but for `changed`, which gets `instead`. */
static const char *joined(const System *system, const char *const *texts, int changed,
                          const char *instead) {
    Text text = {.arena = system->writer->arena};
    for (int axis = 0; axis < system->rank; axis++)
        text_add(&text, "%s%s", axis ? ", " : "", axis == changed ? instead : texts[axis]);
    return text_string(&text);
}

static const char *element(const System *system, int changed, const char *instead) {
    return joined(system, system->index, changed, instead);
}

static int grid_axis(const System *system) {
    int axis = between(system->writer, 0, system->rank - 1 - (system->component_axis >= 0));
    return axis + (system->component_axis >= 0 && axis >= system->component_axis);
}

static const char *point(const System *system) {
    const char *at[MOST_AXES];
    for (int axis = 0; axis < system->rank; axis++)
        at[axis] = text_format(system->writer->arena, "%d",
                               between(system->writer, 0, system->shape[axis] - 1));
    return joined(system, at, -1, NULL);
}

/* Writes up to the kernel's results, and returns its name. */
static const char *begin_kernel(const System *system, const char *stem, const char *mode,
                                const char *more) {
    const char *name = fresh_name(system->writer, stem),
               *shape = joined(system, system->extent, -1, NULL);
    say(system->writer, system->type, "\nkernel %s(a: $T[%s] %s, b: $T[%s], k: $T%s) -> ", name,
        shape, mode, shape, more);
    return name;
}

static void write_over(const System *system, int left_out) {
    const char *separator = " over (";
    for (int axis = 0; axis < system->rank; axis++) {
        if (axis == left_out)
            continue;
        SAY(system->writer, "%s%s: %s", separator, system->index[axis], system->extent[axis]);
        separator = ", ";
    }
    SAY(system->writer, ") {\n");
}

static const char *weight(const System *system) {
    static const char *const FLOATS[] = {"0.125", "-0.0625", "0.1"}, *const WHOLES[] = {"1", "3",
                                                                                        "5"};
    return type_is_float(system->type) ? PICK(system->writer, FLOATS)
                                       : PICK(system->writer, WHOLES);
}

static const char *other_array(const System *system) {
    static const char *const NAMES[] = {"q", "r", "r", "start"};
    return PICK(system->writer, NAMES);
}

static const char *target(const System *system) {
    return chance(system->writer, 75) ? "q" : "r";
}

static void add_stencil(System *system) {
    static const char *const MODES[] = {"clamp", "wrap", "mirror", "fill(0)", "fill(k)"};
    Writer *writer = system->writer;
    const char *mode = PICK(writer, MODES),
               *name = begin_kernel(system, "stencil", mode, ", by: i32");
    bool returns_row = system->component_axis == system->rank - 1 && chance(writer, 50);
    say(writer, system->type, returns_row ? "$T[%d]" : "$T", system->components);
    write_over(system, returns_row ? system->component_axis : -1);
    if (returns_row)
        say(writer, system->type, "var row: $T[%d];\nfor c in 0..%d {\n", system->components,
            system->components);
    SAY(writer, "var v = k + %s * b[%s];\n", weight(system), element(system, -1, NULL));
    for (int terms = between(writer, 2, 5); terms; terms--) {
        int axis = grid_axis(system), offset = between(writer, -2, 2);
        const char *moved =
            chance(writer, 25) ? text_format(writer->arena, "%s + by", system->index[axis])
                               : text_format(writer->arena, "%s + %d", system->index[axis], offset);
        SAY(writer, "v += %s * a[%s];\n", weight(system), element(system, axis, moved));
    }
    for (int c = 0; system->component_axis >= 0 && c < system->components;
         c += 1 + system->components / 4)
        SAY(writer, "v += %s * a[%s];\n", weight(system),
            element(system, system->component_axis, text_format(writer->arena, "%d", c)));
    SAY(writer, returns_row ? "row[c] = v;\n}\nreturn row;\n}" : "return v;\n}");
    const char *other = other_array(system), *into = target(system);
    text_add(&system->calls, "    %s = %s(q, %s, gain, %d);\n", into, name, other,
             between(writer, -1, 2));
}

static void add_pointwise(System *system) {
    Writer *writer = system->writer;
    const char *name = begin_kernel(system, "mix", "", ""), *own = element(system, -1, NULL);
    bool measures = chance(writer, 35);
    say(writer, system->type, measures ? "($T, total: %s $T)" : "$T",
        chance(writer, 60) ? "sum" : "max");
    write_over(system, -1);
    const char *first = weight(system);
    SAY(writer, "let v = %s * a[%s] + %s * b[%s] + k;\n%sreturn v;\n}", first, own, weight(system),
        own, measures ? "emit v to total;\n" : "");
    const char *other = other_array(system), *into = target(system);
    text_add(&system->calls,
             measures ? "    (%s, measure) = %s(q, %s, gain);\n" : "    %s = %s(q, %s, gain);\n",
             into, name, other);
}

static void add_edge_test(System *system) {
    Writer *writer = system->writer;
    const char *name = begin_kernel(system, "edge", "", "");
    say(writer, system->type, "$T");
    write_over(system, -1);
    for (int sides = between(writer, 1, 3); sides; sides--) {
        int axis = grid_axis(system);
        bool is_high = chance(writer, 50);
        const char *extent = system->extent[axis];
        const char *inner = is_high ? text_format(writer->arena, "%s - 2", extent) : "1";
        SAY(writer, "if %s == %s%s { return k - a[%s]; }\n", system->index[axis],
            is_high ? extent : "0", is_high ? " - 1" : "", element(system, axis, inner));
    }
    SAY(writer, "return a[%s];\n}", element(system, -1, NULL));
    text_add(&system->calls, "    q = %s(q, %s, gain);\n", name, other_array(system));
}

/* Its emits may meet, so the last in cell order must win. */
static void add_edge_scatter(System *system) {
    Writer *writer = system->writer;
    int axis = grid_axis(system);
    const char *name = begin_kernel(system, "ghost", "", ""), *extent = system->extent[axis];
    say(writer, system->type, "(next: set $T[%s] from a)",
        joined(system, system->extent, -1, NULL));
    write_over(system, axis);
    const char *places[] = {"0", "1", text_format(writer->arena, "%s - 1", extent),
                            text_format(writer->arena, "%s - %d", extent, writer->risk ? 0 : 2)};
    for (int emits = between(writer, 1, 3); emits; emits--) {
        const char *to[MOST_AXES], *from = PICK(writer, places);
        for (int i = 0; i < system->rank; i++)
            to[i] =
                i != axis && chance(writer, 15)
                    ? text_format(writer->arena, "%s - 1 - %s", system->extent[i], system->index[i])
                    : system->index[i];
        if (chance(writer, 30))
            SAY(writer, "if %s > 0 ", system->index[axis ? 0 : 1]);
        else
            SAY(writer, "if true ");
        SAY(writer, "{ emit k + a[%s] to next[%s]; }\n", element(system, axis, from),
            joined(system, to, axis, PICK(writer, places)));
    }
    SAY(writer, "}");
    text_add(&system->calls, "    q = %s(q, %s, gain);\n", name, other_array(system));
}

/* Writes a kernel whose domain differs from the state's on one axis. */
static const char *write_resized(const System *system, const char *stem, const char *mode, int axis,
                                 const char *extent) {
    System resized = *system;
    const char *name = begin_kernel(system, stem, mode, "");
    resized.extent[axis] = extent;
    say(system->writer, system->type, "$T");
    write_over(&resized, -1);
    return name;
}

/* Writes up to the body of a kernel that also takes an array of this shape, as `p`. */
static const char *begin_update(const System *system, const char *shape) {
    const char *name = begin_kernel(
        system, "update", "",
        text_format(system->writer->arena, ", p: %s[%s]", lk_type_name(system->type), shape));
    say(system->writer, system->type, "$T");
    write_over(system, -1);
    return name;
}

/* Fluxes on a staggered grid, or a restriction and a prolongation. */
static void add_other_grid(System *system) {
    static const char *const MODES[] = {"wrap", "wrap", "clamp", "fill(0)"};
    Writer *writer = system->writer;
    Arena *arena = writer->arena;
    int axis = grid_axis(system);
    bool is_coarse = chance(writer, 40);
    const char *i = system->index[axis];
    const char *extent =
        text_format(arena, is_coarse ? "%s / 2 + 1" : "%s + 1", system->extent[axis]);
    const char *first = write_resized(system, "faces", PICK(writer, MODES), axis, extent);
    SAY(writer, "return k + a[%s] - %s * a[%s];\n}",
        element(system, axis, text_format(arena, is_coarse ? "2 * %s" : "%s", i)), weight(system),
        element(system, axis, text_format(arena, is_coarse ? "2 * %s - 1" : "%s - 1", i)));
    const char *second = begin_update(system, joined(system, system->extent, axis, extent));
    SAY(writer, "return a[%s] + %s * (p[%s] - p[%s]);\n}", element(system, -1, NULL),
        weight(system),
        element(system, axis, text_format(arena, is_coarse ? "(%s + 1) / 2" : "%s + 1", i)),
        element(system, axis, text_format(arena, is_coarse ? "%s / 2" : "%s", i)));
    text_add(&system->calls, "    q = %s(q, q, gain, %s(%s, q, gain));\n", second, first,
             other_array(system));
}

/* A thin layer at each end of an axis, as an absorbing boundary has. */
static void add_layers(System *system) {
    Writer *writer = system->writer;
    Arena *arena = writer->arena;
    int axis = grid_axis(system), depth = between(writer, 1, 2);
    const char *i = system->index[axis], *n = system->extent[axis];
    const char *first = begin_kernel(system, "layers", "clamp", "");
    say(writer, system->type, "$T over (side: 2");
    for (int other = 0; other < system->rank; other++)
        SAY(writer, ", %s: %s", system->index[other],
            other == axis ? text_format(arena, "%d", depth) : system->extent[other]);
    SAY(writer, ") { return k - a[%s]; }",
        element(system, axis, text_format(arena, "%s + side * (%s - %d) + 1", i, n, depth)));
    const char *second = begin_update(
        system, text_format(arena, "2, %s",
                            joined(system, system->extent, axis, text_format(arena, "%d", depth))));
    SAY(writer,
        "var v = a[%s];\nif %s < %d || %s >= %s - %d { v += %s * p[%s < %d ? 0 : 1, %s]; }\n",
        element(system, -1, NULL), i, depth, i, n, depth, weight(system), i, depth,
        element(system, axis,
                text_format(arena, "%s < %d ? %s : %s - (%s - %d)", i, depth, i, i, n, depth)));
    SAY(writer, "return v;\n}");
    text_add(&system->calls, "    q = %s(q, q, gain, %s(%s, q, gain));\n", second, first,
             other_array(system));
}

static void add_point_kernel(System *system) {
    Writer *writer = system->writer;
    const char *name = begin_kernel(
        system, "point", "", text_format(writer->arena, ", s: %s[2]", lk_type_name(system->type)));
    bool listens = chance(writer, 50);
    if (listens)
        say(writer, system->type, "$T over (i: 2) { return s[i] + a[%s]; }", point(system));
    else
        say(writer, system->type,
            "(next: sum $T[%s] from a) over (i: 2) { emit s[i] to next[%s]; }",
            joined(system, system->extent, -1, NULL), point(system));
    text_add(&system->calls,
             listens ? "    emit %s(q, start, gain, signal[t %% 4]) to heard;\n"
                     : "    q = %s(q, start, gain, signal[t %% 4]);\n",
             name);
}

static void add_plan_statement(System *system) {
    static const char *const FORMS[] = {"    q[%s] += gain;\n", "    q[%s] = gain;\n",
                                        "    emit q[%s] to seen;\n", "    q[%s] *= measure;\n",
                                        "    measure = r[%s];\n"};
    const char *form =
        FORMS[between(system->writer, 0, system->writer->floats == FLOATS_TAME ? 2 : 4)];
    text_add(&system->calls, form, point(system));
}

/* It counts in an array, so that the plan must wait to know when to stop. */
static void add_test(System *system) {
    static const char *const ACTS[] = {"== limit { break; }", "== limit { break; }",
                                       "% 5 == 0 { gain += 1; }",
                                       "> limit { assert t < 0, \"too far\"; }"};
    int act = between(system->writer, 0, system->writer->risk ? 3 : 2);
    text_add(&system->calls, "    clock = tick(clock);\n    if sum(clock) %s\n", ACTS[act]);
}

static void choose_shape(System *system) {
    static const int COUNTS[] = {2, 3, 3, 4, 5, 9};
    static const char *const INDICES[] = {"z", "y", "x"}, *const EXTENTS[] = {"d", "h", "w"};
    Writer *writer = system->writer;
    int grid_rank = between(writer, 1, 5) / 2 + 1;
    system->component_axis = chance(writer, 30)   ? NO_COMPONENTS
                             : chance(writer, 55) ? grid_rank
                                                  : between(writer, 0, grid_rank - 1);
    system->components = PICK(writer, COUNTS);
    system->rank = grid_rank + (system->component_axis >= 0);
    for (int axis = 0, next = 3 - grid_rank; axis < system->rank; axis++) {
        bool is_component = axis == system->component_axis;
        next = (int)clamped(next, 0, COUNT_OF(INDICES) - 1);
        system->index[axis] = is_component ? "c" : INDICES[next];
        system->extent[axis] =
            is_component ? text_format(writer->arena, "%d", system->components) : EXTENTS[next];
        system->shape[axis] = is_component
                                  ? system->components
                                  : between(writer, 2, next == 2 ? 90 / grid_rank : 18 / grid_rank);
        system->shape[axis] = !is_component && next == 2 && chance(writer, 25)
                                  ? 16 * between(writer, 1, 2)
                                  : system->shape[axis];
        next += !is_component;
    }
}

void write_system_program(Writer *writer, const char *clauses) {
    static const lk_type TYPES[] = {LK_U32, LK_F32, LK_F64, LK_F32};
    static void (*const PARTS[])(System *) = {
        add_stencil,      add_pointwise,      add_pointwise,      add_pointwise, add_edge_test,
        add_point_kernel, add_plan_statement, add_plan_statement, add_test,      add_other_grid,
        add_edge_scatter, add_edge_scatter,   add_edge_scatter};
    System system = {writer, writer->floats == FLOATS_NONE ? LK_U32 : PICK(writer, TYPES),
                     .calls = {.arena = writer->arena}};
    choose_shape(&system);
    add_stencil(&system);
    if (system.rank < MOST_AXES && chance(writer, 25))
        add_layers(&system);
    for (int parts = between(writer, 1, 4); parts; parts--)
        PARTS[between(writer, 0, COUNT_OF(PARTS) - (system.rank > 1 ? 1 : 4))](&system);
    say(writer, system.type,
        "\nkernel tick(clock: i32[1]) -> i32 over (i: 1) { return clock[i] + 1; }"
        "\nplan main(start: $T[%s], signal: $T[4, 2], steps: i32, limit: i32)"
        " -> (q, r, measure, seen, heard) {\n"
        "var (q, r, clock) = (start, start, zeros(i32, 1));\nvar (gain, measure) = ($T(1), "
        "$T(0));\n"
        "emit gain to seen;\nemit signal[0] to heard;\nfor t in 0..steps {\n",
        joined(&system, system.extent, -1, NULL));
    text_add(writer->text, "%s}\n}\n//> run main", text_string(&system.calls));
    write_filled(writer, "start", "noise", system.rank, system.shape);
    int steps = between(writer, 1, 14);
    SAY(writer, " signal=noise(4, 2) steps=%d limit=%d %s", steps, between(writer, 1, 14), clauses);
}
