/* Plans that compute with what their kernels collect, and pass that on to the next kernel. */
#include "tests/random/writer.h"

enum { CASES = 3 };

/* Its values are the same for all cells, so they are worked out apart from the body. */
static void write_stirring_kernel(Writer *writer, lk_type type, lk_type scalar_type) {
    start_scope(writer, 0);
    say(writer, type, "\nkernel stir(table: $T[m], at: i32, ");
    say(writer, scalar_type, "value: $T)");
    add_counter(writer, "at", false);
    add_scalar(writer, "value", scalar_type, false);
    writer->depth = 2;
    say(writer, type, " -> $T over (x: m) { return table[(x + at) %% m] / 2 + ");
    say(writer, type, "%s; }", is_tame(writer, type) ? "tanh($e)" : "$e");
}

static void write_round(Writer *writer, lk_type type, lk_type scalar_type) {
    static const char *const REDUCTIONS[] = {"min", "max"};
    Scope outer = open_block(writer);
    add_counter(writer, "t", false);
    SAY(writer, "\nlet seen = %s(table);", PICK(writer, REDUCTIONS));
    add_scalar(writer, "seen", type, false);
    for (int i = between(writer, 1, 3); i > 0; i--) {
        const char *name = fresh_name(writer, "v");
        lk_type own = random_type(writer);
        writer->depth = between(writer, 1, 3);
        say(writer, own, "\nlet %s = $e;", name);
        add_scalar(writer, name, own, false);
    }
    writer->depth = 2;
    say(writer, scalar_type, is_tame(writer, scalar_type) ? "\nkept = sin($e);" : "\nkept = $e;");
    SAY(writer, "\ntable = stir(table, $i, kept);\nemit kept to history;");
    if (chance(writer, 40))
        SAY(writer, "\nif $b && $b { break; }");
    close_block(writer, outer);
}

void write_scalar_program(Writer *writer, const char *clauses) {
    lk_type type = random_number_type(writer);
    lk_type scalar_type = random_type(writer);
    write_stirring_kernel(writer, type, scalar_type);
    for (int count = between(writer, 0, 2); count > 0; count--)
        write_function(writer, type);

    start_scope(writer, 0);
    SAY(writer, "\nplan main(");
    declare_array(writer, (Array){"table", type, 1, .extents = {"m"}}, 0);
    SAY(writer, ", rounds: i32) -> (table, kept, history)");
    Scope outer = open_block(writer);
    say(writer, scalar_type, "\nvar kept: $T = $l;\nfor t in 0..rounds");
    add_scalar(writer, "kept", scalar_type, false);
    write_round(writer, type, scalar_type);
    close_block(writer, outer);
    for (int i = 0; i < CASES; i++) {
        int size = between(writer, 1, 40);
        SAY(writer, "\n//> run main");
        write_filled(writer, "table", random_filling(writer, 30), 1, &size);
        SAY(writer, " rounds=%d %s", between(writer, 1, 12), clauses);
    }
}
