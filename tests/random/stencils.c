/* Kernels that read near their own cell, which the engine can fuse and tile. */
#include "tests/random/solver.h"

#include "tests/support/views.h"

typedef struct Reach {
    int radius;
    bool star;          /* each read is off centre on one axis only */
    int centred_arrays; /* a set of parameters that are read only at the cell itself */
} Reach;

static void write_neighbour(Writer *writer, const Reach *reach, int parameter) {
    const Scope *scope = &writer->scope;
    Array array = scope->arrays.items[parameter];
    int moving_axis = between(writer, 0, scope->rank - 1);
    bool centred = (reach->centred_arrays >> parameter & 1) || chance(writer, 15);
    SAY(writer, "%s[", array.name);
    for (int axis = 0; axis < scope->rank; axis++) {
        bool moves = !centred && (!reach->star || axis == moving_axis);
        SAY(writer, "%s", axis ? ", " : "");
        write_near_index(writer, &scope->axes[axis],
                         moves ? between(writer, -reach->radius, reach->radius) : 0,
                         array.excused[axis] ? NULL : array.extents[axis]);
    }
    if (array.rank > scope->rank)
        SAY(writer, ", %d", between(writer, 0, COMPONENTS - 1));
    SAY(writer, "]");
}

/* The weights keep floats finite and integers mixed, so that no wrong read is lost. */
static void write_weighted_sum(Writer *writer, const Reach *reach, lk_type type) {
    static const char *const STARTS[] = {"drive", "$T(1)", "$T(1)", "$T($x + t)"};
    static const char *const FLOAT_WEIGHTS[] = {" + 0.25 * ", " - 0.3 * ", " + 0.5 * "};
    static const char *const TAME_WEIGHTS[] = {" + 0.125 * ", " - 0.05 * ", " + 0.1 * "};
    static const char *const WHOLE_WEIGHTS[] = {" + ", " - ", " + 3 * "};
    say(writer, type, "%s", PICK(writer, STARTS));
    int parameters = writer->scope.arrays.count;
    for (int i = 0, terms = parameters + between(writer, 0, 4); i < terms; i++) {
        SAY(writer, "%s",
            is_tame(writer, type) ? PICK(writer, TAME_WEIGHTS)
            : type_is_float(type) ? PICK(writer, FLOAT_WEIGHTS)
                                  : PICK(writer, WHOLE_WEIGHTS));
        write_neighbour(writer, reach, i % parameters);
    }
}

static void add_parameter(Writer *writer, const Solver *solver, Array array, Text *call) {
    text_add(call, "%s, ", array.name);
    array.name = text_format(writer->arena, "a%d", writer->scope.arrays.count);
    declare_array(writer, array, solver->mode_chance);
    SAY(writer, ", ");
}

static void write_parameters(Writer *writer, const Solver *solver, Stencil stencil, Text *call) {
    static const char *const DRIVES[] = {"gain", "gain", "signal[t % 5]", "gain + signal[0]"};
    Array grid = solver->fields[0].array;
    grid.name = stencil.first;
    add_parameter(writer, solver, grid, call);
    if (stencil.also)
        add_parameter(writer, solver, stencil.also->array, call);
    if (chance(writer, 45))
        add_parameter(writer, solver,
                      solver->fields[between(writer, 0, solver->field_count - 1)].array, call);
    grid.name = "coefficients";
    if (chance(writer, 25))
        add_parameter(writer, solver, grid, call);
    say(writer, solver->type, "drive: $T, t: i32");
    add_scalar(writer, "drive", solver->type, false);
    add_scalar(writer, "t", LK_I32, false);
    text_add(call, "%s, ", PICK(writer, DRIVES));
}

static void write_colour_guard(Writer *writer, const Reach *reach) {
    SAY(writer, "\nif (t");
    for (int axis = 0; axis < writer->scope.rank; axis++)
        SAY(writer, " + %s", writer->scope.axes[axis].index);
    SAY(writer, ") %% 2 == 0 { return ");
    write_neighbour(writer, &(Reach){.radius = 0, .star = reach->star}, 0);
    SAY(writer, "; }");
}

static void write_components(Writer *writer, const Reach *reach, lk_type type) {
    for (int i = 0; i < COMPONENTS; i++) {
        SAY(writer, "\nlet part%d = ", i);
        write_weighted_sum(writer, reach, type);
        SAY(writer, ";");
    }
    say(writer, type, "\nvar parts: $T[%d];", COMPONENTS);
    for (int i = 0; i < COMPONENTS; i++)
        SAY(writer, "\nparts[%d] = part%d;", i, i);
    SAY(writer, "\nreturn parts;");
}

static void write_values(Writer *writer, const Reach *reach, Stencil stencil, lk_type type) {
    for (int i = 0; i < stencil.outputs; i++) {
        SAY(writer, "\nvar next%d = ", i);
        write_weighted_sum(writer, reach, type);
        SAY(writer, ";");
    }
    add_scalar(writer, "next0", type, true);
    if (chance(writer, 15))
        write_statements(writer, 1);
    if (stencil.measures)
        SAY(writer, "\nemit next0 to measure;");
    SAY(writer, "\nreturn %s;", stencil.outputs == 1 ? "next0" : "(next0, next1)");
}

static void write_stencil_body(Writer *writer, Stencil stencil, lk_type type) {
    static const int RADII[] = {0, 1, 1, 1, 1, 1, 2, 2, 3, 4};
    Reach reach = {.radius = PICK(writer, RADII)};
    reach.star = chance(writer, 60);
    reach.centred_arrays = chance(writer, 50) ? between(writer, 0, 15) : 0;
    if (stencil.target->has_components) {
        write_components(writer, &reach, type);
        return;
    }
    writer->depth = 0;
    if (reach.radius && chance(writer, 30))
        write_edge_guard(writer, reach.radius, "drive");
    if (stencil.coloured)
        write_colour_guard(writer, &reach);
    write_values(writer, &reach, stencil, type);
}

const char *write_stencil(Writer *writer, const Solver *solver, Stencil stencil) {
    static const char *const MEASURES[] = {", measure: sum $T", ", measure: max $T"};
    Text call = {.arena = writer->arena};
    text_add(&call, "%s(", fresh_name(writer, "stencil"));
    start_scope(writer, solver->rank);
    Scope *scope = &writer->scope;
    scope->near_only = true;
    SAY(writer, "\nkernel %s", text_string(&call));
    write_parameters(writer, solver, stencil, &call);
    say(writer, solver->type, ") -> ($T%s%s%s)", stencil.target->has_components ? "[3]" : "",
        stencil.outputs == 2 ? ", $T" : "", stencil.measures ? PICK(writer, MEASURES) : "");
    while (scope->returned_count < stencil.outputs)
        scope->returned[scope->returned_count++] = solver->type;
    for (int axis = 0; axis < solver->rank; axis++)
        scope->axes[axis].extent = stencil.target->array.extents[axis];
    write_domain(writer);
    Scope outer = open_block(writer);
    write_stencil_body(writer, stencil, solver->type);
    close_block(writer, outer);
    return text_string(&call);
}
