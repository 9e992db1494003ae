/* The statements of kernels and functions. Every loop ends after a few rounds. */
#include "tests/random/writer.h"

#include "tests/support/views.h"

enum { DEEPEST_BLOCK = 5, DEEPEST_LOOP = 3 };

static void write_declaration(Writer *writer) {
    lk_type type = random_type(writer);
    const char *name = fresh_name(writer, "v");
    bool assignable = chance(writer, 60);
    bool uniform = chance(writer, 25); /* until a branch or a loop makes it vary */
    say(writer, type, "\n%s %s%s;", assignable ? "var" : "let", name,
        uniform ? ": $T = $l" : " = $e");
    add_scalar(writer, name, type, assignable);
}

/* An index that is held in a variable, and moves on in loops and branches. */
static void write_counter(Writer *writer) {
    const char *name = fresh_name(writer, "j");
    SAY(writer, "\nvar %s = %s;", name, chance(writer, 70) ? "$a" : "$k");
    add_counter(writer, name, true);
}

static void write_local_array(Writer *writer) {
    Array array = {fresh_name(writer, "f"), random_type(writer), .rank = 1, .local = true};
    bool by_extent = writer->scope.rank > 1 && chance(writer, 20);
    array.extents[0] = by_extent ? writer->scope.axes[0].extent
                                 : text_format(writer->arena, "%d", between(writer, 1, 9));
    say(writer, array.type, "\nvar %s: $T[%s];\n", array.name, array.extents[0]);
    write_element(writer, &array);
    say(writer, array.type, " = $e;");
    PUSH(writer->arena, writer->scope.arrays, array);
}

static void write_update(Writer *writer, lk_type type) {
    static const char *const UPDATES[] = {"= $e",  "= $l",  "+= $e", "+= $e", "+= $e",
                                          "+= $p", "-= $o", "*= $o", "/= $o"};
    static const char *const BIT_UPDATES[] = {"^= $e", "|= $o", "&= $o", "<<= $p", "%= $o"};
    static const char *const TAME_UPDATES[] = {"= sin($e)", "= $l", "+= tanh($e) / 8", "*= 0.5"};
    if (type == LK_BOOL)
        SAY(writer, " = $b;");
    else if (is_tame(writer, type))
        say(writer, type, " %s;", PICK(writer, TAME_UPDATES));
    else if (!type_is_float(type) && chance(writer, 20))
        say(writer, type, " %s;", PICK(writer, BIT_UPDATES));
    else
        say(writer, type, " %s;", PICK(writer, UPDATES));
}

static Scalar assignable_scalar(Writer *writer) {
    Scalar scalar = PICK_ITEM(writer, writer->scope.scalars);
    while (!scalar.assignable)
        scalar = PICK_ITEM(writer, writer->scope.scalars);
    return scalar;
}

static void write_assignment(Writer *writer) {
    Scalar scalar = assignable_scalar(writer);
    SAY(writer, "\n%s", scalar.name);
    write_update(writer, scalar.type);
}

static void write_swap(Writer *writer) {
    Scalar a = assignable_scalar(writer);
    Scalar b = assignable_scalar(writer);
    if (a.name != b.name && is_tame(writer, a.type) == is_tame(writer, b.type))
        SAY(writer, "\n(%s, %s) = (%s(%s), %s(%s));", a.name, b.name, lk_type_name(a.type), b.name,
            lk_type_name(b.type), a.name);
}

static void write_store(Writer *writer) {
    int count = writer->scope.arrays.count;
    if (!count || !writer->scope.arrays.items[count - 1].local) {
        write_assignment(writer);
        return;
    }
    Array array = writer->scope.arrays.items[count - 1];
    SAY(writer, "\n");
    write_element(writer, &array);
    write_update(writer, array.type);
}

static void write_emit(Writer *writer) {
    if (!writer->scope.collectors.count) {
        write_assignment(writer);
        return;
    }
    Array collector = PICK_ITEM(writer, writer->scope.collectors);
    say(writer, collector.type, "\nemit $o to ");
    if (collector.rank)
        write_element(writer, &collector);
    SAY(writer, "%s;", collector.rank ? "" : collector.name);
}

static void write_assert(Writer *writer) {
    if (chance(writer, 10 * writer->risk))
        SAY(writer, "\nassert $b || $b || $b, \"%s\";", fresh_name(writer, "claim"));
}

static void write_return(Writer *writer, const char *const *names) {
    const Scope *scope = &writer->scope;
    SAY(writer, "\nreturn %s", scope->returned_count > 1 ? "(" : "");
    for (int i = 0; i < least(scope->returned_count, MOST_RETURNED); i++)
        say(writer, scope->returned[i], "%s%s", i ? ", " : "", names ? names[i] : "$o");
    SAY(writer, "%s;", scope->returned_count > 1 ? ")" : "");
}

static void write_exit(Writer *writer) {
    if (writer->scope.loops && chance(writer, 80))
        SAY(writer, "\n%s;", chance(writer, 55) ? "break" : "continue");
    else
        write_return(writer, NULL);
}

static void write_branch(Writer *writer, int exit_chance) {
    Scope outer = open_block(writer);
    bool exits = chance(writer, exit_chance);
    write_statements(writer, between(writer, !exits, 2));
    if (exits)
        write_exit(writer);
    close_block(writer, outer);
}

/* The last branch of a chain never exits, so that what follows can be reached. */
static void write_if(Writer *writer) {
    int exit_chance = writer->scope.loops ? 55 : 20;
    SAY(writer, "\nif $b");
    write_branch(writer, exit_chance);
    if (chance(writer, 15)) {
        SAY(writer, " else if $b");
        write_branch(writer, exit_chance);
    }
    if (chance(writer, 35)) {
        SAY(writer, " else");
        write_branch(writer, 0);
    }
}

static void write_loop_body(Writer *writer, const char *counter, bool advance) {
    Scope outer = open_block(writer);
    writer->scope.loops++;
    add_counter(writer, counter, false);
    if (advance)
        SAY(writer, "\n%s += 1;", counter);
    write_statements(writer, between(writer, 1, 3));
    close_block(writer, outer);
}

static void write_for(Writer *writer) {
    static const char *const RANGES[] = {
        "0..$p",
        "$k..$p",
        "$p..$k by -1",
        "$k..7 by $p",
        "0..($i % 5)",
        "($i % 4)..$p",
        "($i % 9)..0 by -$p",
        "0..min($x % 64, 6)",
        "($x % 3)..($a % 7) by 2",
        "0..min($n, 9)",
    };
    const char *counter = fresh_name(writer, "k");
    bool long_loop = !writer->scope.loops && chance(writer, 8);
    SAY(writer, "\nfor %s in %s", counter, long_loop ? "0..min($n, 40)" : PICK(writer, RANGES));
    write_loop_body(writer, counter, false);
}

static void write_while(Writer *writer) {
    static const char *const CONDITIONS[] = {"$p + 2 && $b", "$i % 6", "$p"};
    const char *counter = fresh_name(writer, "n");
    SAY(writer, "\nvar %s = 0;\nwhile %s < %s", counter, counter, PICK(writer, CONDITIONS));
    write_loop_body(writer, counter, true);
    add_counter(writer, counter, false);
}

void write_statements(Writer *writer, int count) {
    typedef void Statement(Writer *);
    static Statement *const PLAIN[] = {
        write_declaration, write_declaration, write_counter,    write_local_array, write_assignment,
        write_assignment,  write_assignment,  write_assignment, write_swap,        write_store,
        write_store,       write_emit,        write_emit,       write_emit,        write_assert,
    };
    for (int i = 0; i < count; i++) {
        writer->depth = between(writer, 1, 3);
        bool compound = writer->scope.nesting < DEEPEST_BLOCK && chance(writer, 42);
        if (!compound)
            PICK(writer, PLAIN)(writer);
        else if (writer->scope.loops == DEEPEST_LOOP || chance(writer, 55))
            write_if(writer);
        else
            (chance(writer, 60) ? write_for : write_while)(writer);
    }
}

/* Folds the variables that were declared into the results, lest they be dead code. */
static void write_uses(Writer *writer, const char *const *names, int first_scalar) {
    const Scope *scope = &writer->scope;
    for (int i = first_scalar; i < scope->scalars.count; i++) {
        int result = between(writer, 0, scope->returned_count - 1);
        lk_type type = scope->returned[result];
        Scalar used = scope->scalars.items[i];
        if (!may_convert(writer, used.type, type))
            continue;
        SAY(writer, "\n%s = %s %s ", names[result], names[result], type == LK_BOOL ? "!=" : "+");
        open_cast(writer, used.type, type);
        SAY(writer, "%s", used.name);
        close_cast(writer, used.type, type);
        SAY(writer, ";");
    }
}

void write_body(Writer *writer, int statement_count) {
    const char *names[MOST_RETURNED] = {0};
    for (int i = 0; i < writer->scope.returned_count; i++) {
        names[i] = fresh_name(writer, "r");
        writer->depth = between(writer, 0, 3);
        say(writer, writer->scope.returned[i], "\nvar %s = $e;", names[i]);
        add_scalar(writer, names[i], writer->scope.returned[i], true);
    }
    int first_scalar = writer->scope.scalars.count;
    write_statements(writer, statement_count);
    write_uses(writer, names, first_scalar);
    write_return(writer, names);
}

void write_edge_guard(Writer *writer, int margin, const char *value) {
    Scope *scope = &writer->scope;
    int spelling = between(writer, margin == 1 ? 0 : 1, 2);
    for (int i = 0; i < scope->rank; i++) {
        const char *index = scope->axes[i].index;
        const char *extent = scope->axes[i].extent;
        SAY(writer, "%s", i ? " || " : "\nif ");
        if (spelling == 0)
            SAY(writer, "%s == 0 || %s == %s - 1", index, index, extent);
        else if (spelling == 1)
            SAY(writer, "%s < %d || %s >= %s - %d", index, margin, index, extent, margin);
        else
            SAY(writer, "!(%s - %d >= 0 && %s + %d < %s)", index, margin, index, margin, extent);
    }
    Scope outer = open_block(writer);
    const char *values[MOST_RETURNED] = {value, value, value};
    write_return(writer, values);
    close_block(writer, outer);
    for (int i = 0; i < scope->rank; i++)
        scope->axes[i].margin = margin + chance(writer, 3 * writer->risk);
}
