#include "diagnose/direct_form.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/wording.h"
#include "ir/idioms/suppose.h"

enum { DEEPEST_EXPRESSION = 8 };

typedef struct Writer {
    Arena *arena;
    const Origins *origins;
    const Pattern *scan;
    const Pattern *tests[MAX_RANK]; /* by axis: the one that ties a key to it, or null */
} Writer;

/* ---- Expressions ---- */

static const char *expression(const Writer *writer, const Node *value, int depth);

static const char *listed(const Writer *writer, Node *const *values, int count, int depth) {
    Text text = {.arena = writer->arena};
    for (int i = 0; i < count; i++)
        text_add(&text, "%s%s", i ? ", " : "", expression(writer, values[i], depth));
    return text_string(&text);
}

static const char *symbol_of(const Node *value) {
    static const char *const SYMBOLS[OP_COUNT] = {
        [OP_ADD] = "+", [OP_SUB] = "-", [OP_MUL] = "*", [OP_DIV] = "/",  [OP_MOD] = "%",
        [OP_AND] = "&", [OP_OR] = "|",  [OP_XOR] = "^", [OP_SHL] = "<<", [OP_SHR] = ">>",
        [OP_EQ] = "==", [OP_NE] = "!=", [OP_LT] = "<",  [OP_LE] = "<="};
    return SYMBOLS[value->op];
}

static const char *operand(const Writer *writer, const Node *value, int depth) {
    const char *text = expression(writer, value, depth);
    return symbol_of(value) || value->op == OP_SELECT ? text_format(writer->arena, "(%s)", text)
                                                      : text;
}

/* The host's locale may not choose the decimal point. */
static const char *literal(Arena *arena, const Node *value) {
    if (!type_is_float(value->type))
        return value->type == LK_BOOL ? (value->constant.whole ? "true" : "false")
                                      : text_format(arena, "%" PRId64, value->constant.whole);
    double number = scalar_to_double(value->type, value->constant);
    char *text = (char *)text_format(arena, "%.*g", value->type == LK_F64 ? 17 : 9, number);
    for (char *at = strchr(text, ','); at; at = NULL)
        *at = '.';
    return isfinite(number) ? text : "...";
}

static const char *scalar_name(const Function *kernel, int number) {
    FOR_EACH (port, kernel->parameters)
        if (!port->rank && number-- == 0)
            return port->name;
    return "...";
}

static const char *counter_name(const Writer *writer, const Node *loop) {
    return text_format(writer->arena, "item%.0d", origin_of(writer->origins, loop)->depth);
}

static const char *expression(const Writer *writer, const Node *value, int depth) {
    Arena *arena = writer->arena;
    const Function *kernel = writer->origins->kernel;
    const Counting *counting = origin_of(writer->origins, value)->counting;
    Node *const *in = value->arguments;
    if (counting && counting->counter == value)
        return counter_name(writer,
                            value->op == OP_FOR ? value : loop_round(writer->origins, value));
    if (depth++ == DEEPEST_EXPRESSION)
        return "...";
    if (symbol_of(value))
        return text_format(arena, "%s %s %s", operand(writer, in[0], depth), symbol_of(value),
                           operand(writer, in[1], depth));
    switch (value->op) {
    case OP_CONSTANT: return literal(arena, value);
    case OP_ARGUMENT: return scalar_name(kernel, value->number);
    case OP_INDEX: return kernel->index_name[value->number];
    case OP_EXTENT: {
        const char *name =
            as_written(kernel)->arrays.items[value->array->id]->extent_text[value->number];
        return name ? name : "...";
    }
    case OP_LOAD:
        return text_format(arena, "%s[%s]", value->array->name,
                           listed(writer, in, value->array->rank, depth));
    case OP_NEG:
    case OP_NOT:
        return text_format(arena, "%s%s",
                           value->op == OP_NEG      ? "-"
                           : value->type == LK_BOOL ? "!"
                                                    : "~",
                           operand(writer, in[0], depth));
    case OP_SELECT:
        return text_format(arena, "%s ? %s : %s", operand(writer, in[0], depth),
                           operand(writer, in[1], depth), operand(writer, in[2], depth));
    default:
        if (!op_is(value->op, PURE))
            return "...";
        return text_format(arena, "%s(%s)",
                           value->op == OP_CAST ? type_name(value->type) : OP_INFO[value->op].name,
                           listed(writer, in, value->count, depth));
    }
}

/* ---- The kernel ---- */

static bool is_tie(const Writer *writer, const Node *test) {
    bool is = false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        is |= writer->tests[axis] && writer->tests[axis]->test == test;
    return is;
}

static Sources tied_axes(const Writer *writer) {
    Sources axes = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        axes |= writer->tests[axis] ? from_axis(axis) : 0;
    return axes;
}

/* The index at which a test holds, where that is plain. */
static const char *bin_index(const Writer *writer, const Pattern *tie) {
    const Node *bin = tie->bin->op == OP_CAST ? tie->bin->arguments[0] : tie->bin;
    const char *key = expression(writer, tie->key, 0);
    if (bin->op != OP_INDEX || tie->fused || tie->match > MATCH_NEAR)
        return text_format(writer->arena, "...;    // the %s that %s matches",
                           writer->origins->kernel->index_name[tie->axis], key);
    return text_format(writer->arena,
                       tie->match == MATCH_NEAR   ? "i32(round(%s));"
                       : tie->key->type == LK_I32 ? "%s;"
                                                  : "i32(%s);",
                       key);
}

/* The other tests that a round must pass to count. */
static void add_guards(const Writer *writer, Text *text, const Accumulation *total) {
    const Origins *origins = writer->origins;
    FOR_EACH_INSIDE (each, origins, writer->scan->loop) {
        const Node *test = *each;
        bool is_leaf = test->type == LK_BOOL && op_is(test->op, VALUE) && test->op != OP_NOT &&
                       test->op != OP_AND && test->op != OP_GET;
        bool is_loose = is_tie(writer, test) && type_is_float(test->arguments[0]->type);
        bool is_bound =
            writer->scan->match > MATCH_NEAR && sources_of(origins, test) & tied_axes(writer);
        for (int holds = 0;
             is_leaf && !is_bound && (!is_tie(writer, test) || is_loose) && holds < 2; holds++)
            if (is_idle(&(Supposition){origins, writer->scan->loop, test, .value = !holds},
                        total->set))
                text_add(text, holds ? " && %s" : " && !(%s)", expression(writer, test, 0));
    }
}

static bool is_zero(const Node *value) {
    return value->op == OP_CONSTANT && value->constant.whole == 0;
}

/* The one value other than zero that a choice or a variable may have, or else the value itself. The
 * guards say when it has that. */
static const Node *unless_zero(const Origins *origins, const Node *value) {
    if (value->op == OP_SELECT && (is_zero(value->arguments[1]) || is_zero(value->arguments[2])))
        return unless_zero(origins, value->arguments[is_zero(value->arguments[1]) ? 2 : 1]);
    if (value->op != OP_GET)
        return value;
    const Node *found = NULL;
    int count = 0;
    FOR_EACH (assignment, origin_of(origins, value->target)->assignments) {
        bool counts = (*assignment)->count && !is_zero((*assignment)->arguments[0]);
        found = counts ? (*assignment)->arguments[0] : found;
        count += counts;
    }
    return count == 1 && found ? found : value;
}

static const char *weight_of(const Writer *writer, const Accumulation *total) {
    const Node *weight = unless_zero(writer->origins, total->weight);
    if (total->op == OP_FMA)
        return text_format(writer->arena, "%s * %s", operand(writer, weight->arguments[0], 0),
                           operand(writer, weight->arguments[1], 0));
    if (weight->op == OP_CAST && weight->arguments[0]->type == LK_BOOL &&
        sources_of(writer->origins, weight) & tied_axes(writer))
        return "1";
    return text_format(writer->arena, "%s%s", total->op == OP_SUB ? "-" : "",
                       (total->op == OP_SUB ? operand : expression)(writer, weight, 0));
}

static const char *total_name(const Writer *writer, const Accumulation *total) {
    return text_format(writer->arena, "total%.0d",
                       (int)(total - writer->scan->accumulations.items));
}

static void add_head(const Writer *writer, Text *text) {
    const Function *kernel = writer->origins->kernel;
    const Pattern *scan = writer->scan;
    text_add(text, "kernel direct(");
    FOR_EACH (port, as_written(kernel)->parameters)
        text_add(text, "%s%s: %s", port == as_written(kernel)->parameters.items ? "" : ", ",
                 port->name, port->declared);
    text_add(text, ")\n    -> (");
    FOR_EACH (total, scan->accumulations) {
        Op op = total->op;
        text_add(text, "%s%s: %s %s[%s]", total == scan->accumulations.items ? "" : ", ",
                 total_name(writer, total),
                 op == OP_MIN   ? "min"
                 : op == OP_MAX ? "max"
                 : op == OP_SET ? "set"
                                : "sum",
                 type_name(total->variable->type), listed(writer, kernel->domain, kernel->rank, 0));
    }
    text_add(text, ") over (");
    for (int axis = 0; axis < kernel->rank; axis++)
        if (!writer->tests[axis])
            text_add(text, "%s: %s, ", kernel->index_name[axis],
                     expression(writer, kernel->domain[axis], 0));
    const Node *loops[MAX_RANK];
    int count = 0;
    for (const Node *loop = loop_round(writer->origins, scan->test); loop && count < MAX_RANK;
         loop = loop == scan->loop ? NULL : loop_round(writer->origins, loop))
        loops[count++] = loop;
    while (count--) {
        const Counting *counting = origin_of(writer->origins, loops[count])->counting;
        bool is_plain = counting && node_is_whole(counting->start, 0) &&
                        node_is_whole(counting->step, 1) && !counting->past;
        text_add(text, "%s: %s%s", counter_name(writer, loops[count]),
                 is_plain ? expression(writer, counting->end, 0) : "...", count ? ", " : ") {\n");
    }
}

const char *direct_scatter(Arena *arena, const Analysis *analysis, const Pattern *scan) {
    Writer writer = {arena, &analysis->origins, .scan = scan};
    const Function *kernel = analysis->origins.kernel;
    writer.tests[scan->axis] = scan;
    FOR_EACH (other, scan->others)
        writer.tests[other->axis] = other;
    Text text = {.arena = arena}, inside = {.arena = arena}, place = {.arena = arena};
    add_head(&writer, &text);
    for (int axis = 0; axis < kernel->rank; axis++) {
        const char *name = kernel->index_name[axis];
        text_add(&place, "%s%s", axis ? ", " : "", name);
        if (!writer.tests[axis])
            continue;
        text_add(&text, "    let %s = %s\n", name, bin_index(&writer, writer.tests[axis]));
        text_add(&inside, "%s%s >= 0 && %s < %s", inside.length ? " && " : "", name, name,
                 operand(&writer, kernel->domain[axis], 0));
    }
    FOR_EACH (total, scan->accumulations) {
        text_add(&text, "    if %s", text_string(&inside));
        add_guards(&writer, &text, total);
        text_add(&text, " { emit %s to %s[%s]; }\n", weight_of(&writer, total),
                 total_name(&writer, total), text_string(&place));
    }
    text_add(&text, "}%s",
             scan->match == MATCH_BEYOND ? "\nand then, in the plan, scan(total)" : "");
    return text_string(&text);
}
