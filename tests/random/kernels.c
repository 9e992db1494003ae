/* Programs of one kernel, which may use all that a kernel can. */
#include "tests/random/writer.h"

enum { CASES = 4 };

typedef struct Kernel {
    int rank;
    int array_count;
    lk_type table_type;
    bool has_list;
    lk_type list_type;
} Kernel;

static void declare_table(Writer *writer, lk_type type) {
    declare_array(writer, (Array){"table", type, 1, .extents = {"m"}}, 50);
}

void write_function(Writer *writer, lk_type table_type) {
    Function function = {fresh_name(writer, "function"), random_type(writer), "table, $o, $a"};
    start_scope(writer, 0);
    SAY(writer, "\nfn %s(", function.name);
    declare_table(writer, table_type);
    say(writer, function.type, ", value: $T, at: i32) -> $T");
    add_scalar(writer, "value", function.type, false);
    add_counter(writer, "at", false);
    writer->scope.returned[writer->scope.returned_count++] = function.type;
    Scope outer = open_block(writer);
    write_body(writer, between(writer, 0, 3));
    close_block(writer, outer);
    PUSH(writer->arena, writer->functions, function);
}

static void write_parameters(Writer *writer, const Kernel *kernel) {
    for (int i = 0; i < kernel->array_count; i++) {
        Array array = {text_format(writer->arena, "a%d", i), .rank = kernel->rank};
        array.type = i == 0 ? random_number_type(writer) : random_type(writer);
        for (int axis = 0; axis < kernel->rank; axis++)
            array.extents[axis] = writer->scope.axes[axis].extent;
        declare_array(writer, array, 55);
        SAY(writer, ", ");
    }
    declare_table(writer, kernel->table_type);
    lk_type type = random_type(writer);
    say(writer, type, ", shift: i32, scalar: $T");
    add_counter(writer, "shift", false);
    add_scalar(writer, "scalar", type, false);
}

static void write_collector(Writer *writer) {
    static const char *const KINDS[] = {"sum", "sum", "min", "max", "set"};
    Array origin = writer->scope.arrays.items[0];
    bool from = chance(writer, 30);
    Array collector = {.type = random_number_type(writer)};
    if (from)
        collector = origin;
    else if (chance(writer, 55))
        collector = (Array){"", collector.type, between(writer, 1, 2), .extents = {"m", "3"}};
    collector.name = fresh_name(writer, "gathered");
    say(writer, collector.type, ", %s: %s $T", collector.name,
        KINDS[between(writer, 0, COUNT_OF(KINDS) - 2 + from)]);
    bool wraps = collector.rank && chance(writer, 25);
    for (int axis = 0; axis < collector.rank; axis++) {
        SAY(writer, "%s%s", axis ? ", " : "[", collector.extents[axis]);
        collector.excused[axis] = wraps;
    }
    SAY(writer, "%s%s%s", collector.rank ? "]" : "", wraps ? " wrap" : "", from ? " from a0" : "");
    PUSH(writer->arena, writer->scope.collectors, collector);
}

static void write_outputs(Writer *writer, const Kernel *kernel) {
    Scope *scope = &writer->scope;
    scope->returned_count = between(writer, 1, MOST_RETURNED);
    for (int i = 0; i < scope->returned_count; i++) {
        scope->returned[i] = random_type(writer);
        say(writer, scope->returned[i], "%s$T", i ? ", " : "");
    }
    for (int count = between(writer, -2, 2); count > 0; count--)
        write_collector(writer);
    if (kernel->has_list)
        say(writer, kernel->list_type, ", kept: list $T");
}

static void write_kernel(Writer *writer, const Kernel *kernel) {
    start_scope(writer, kernel->rank);
    SAY(writer, "\nkernel main(");
    write_parameters(writer, kernel);
    SAY(writer, ") -> (");
    write_outputs(writer, kernel);
    SAY(writer, ")");
    if (chance(writer, 15))
        writer->scope.axes[kernel->rank - 1].extent = chance(writer, 50) ? "w + 2" : "w / 2";
    write_domain(writer);
    Scope outer = open_block(writer);
    writer->depth = 2;
    if (chance(writer, 30))
        write_edge_guard(writer, between(writer, 1, 2), "$o");
    if (kernel->has_list)
        say(writer, kernel->list_type, "\nif $b { emit $o to kept; }");
    write_body(writer, between(writer, 0, 6));
    close_block(writer, outer);
}

static void write_case(Writer *writer, const Kernel *kernel, const char *clauses) {
    int shape[MOST_AXES];
    random_shape(writer, kernel->rank, 0, shape);
    const char *filling = random_filling(writer, 50);
    SAY(writer, "\n//> run main");
    for (int i = 0; i < kernel->array_count; i++)
        write_filled(writer, text_format(writer->arena, "a%d", i), filling, kernel->rank, shape);
    int table_size = between(writer, 1, 40);
    write_filled(writer, "table", filling, 1, &table_size);
    SAY(writer, " shift=$k scalar=%s %s",
        chance(writer, 50) && writer->floats != FLOATS_TAME ? "awkward()" : "$p", clauses);
}

void write_kernel_program(Writer *writer, const char *clauses) {
    static const int RANKS[] = {1, 1, 1, 2, 2, 2, 2, 3, 4};
    Kernel kernel = {.rank = PICK(writer, RANKS)};
    kernel.array_count = between(writer, 1, 3);
    kernel.table_type = random_type(writer);
    kernel.has_list = chance(writer, 12);
    kernel.list_type = random_type(writer);
    for (int count = between(writer, -1, 2); count > 0; count--)
        write_function(writer, kernel.table_type);
    write_kernel(writer, &kernel);
    for (int i = 0; i < CASES; i++)
        write_case(writer, &kernel, clauses);
}
