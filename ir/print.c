#include "ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Printer {
    Text *text;
    Remark *remark;
    const void *context;
    int *numbers; /* by node id, in the order of first mention; null unless names are left out */
    int count;
} Printer;

static int number_of(Printer *printer, const Node *node) {
    if (printer->numbers && !printer->numbers[node->id])
        printer->numbers[node->id] = ++printer->count;
    return printer->numbers ? printer->numbers[node->id] : node->id;
}

static const char *shown(const Printer *printer, const char *name) {
    return printer->numbers ? "" : name;
}

void print_scalar(Text *text, Type type, Scalar value) {
    if (type_is_float(type) || type == LK_F16)
        text_add(text, "%.*g", type == LK_F64 ? 17 : 9, scalar_to_double(type, value));
    else
        text_add(text, type == LK_U64 ? "%" PRIu64 : "%" PRId64, value.whole);
}

/* A float gets the fewest digits that give it back. */
static void print_for_user(Text *text, Type type, Scalar value) {
    double real = scalar_to_double(type, value);
    if (type == LK_BOOL || isnan(real)) {
        text_add(text, "%s", isnan(real) ? "nan" : value.whole ? "true" : "false");
        return;
    }
    if (type_is_integer(type)) {
        print_scalar(text, type, value);
        return;
    }
    char digits[32];
    for (int count = fabs(real) >= 1 && fabs(real) < 1e9 ? (int)log10(fabs(real)) + 1 : 1;
         count <= 17; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, real);
        if (scalar_cast(type, LK_F64, (Scalar){.f64 = strtod(digits, NULL)}).whole == value.whole)
            break;
    }
    text_add(text, "%s", digits);
}

void print_message(Text *text, const Node *node, const Scalar *values) {
    const char *piece = node->text;
    text_add(text, "%s", piece);
    for (int i = node->op == OP_ASSERT; i < node->count; i++) {
        const Node *value = node->arguments[i];
        if (value->op != OP_CONSTANT &&
            (!values || (value->type == LK_I32 && values[value->id].whole == INT64_MIN)))
            text_add(text, "?");
        else
            print_for_user(text, value->type,
                           value->op == OP_CONSTANT ? value->constant : values[value->id]);
        piece += strlen(piece) + 1;
        text_add(text, "%s", piece);
    }
}

/* Digits do not tell one NaN from another. */
static void print_constant(Printer *printer, Type type, Scalar value) {
    if (!printer->numbers) {
        print_scalar(printer->text, type, value);
        return;
    }
    unsigned char bytes[sizeof value];
    scalar_store(type, bytes, value);
    char digits[2 * sizeof bytes + 1] = "";
    for (int i = 0; i < 2 * type_size(type); i++)
        digits[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 * 4) & 15];
    text_add(printer->text, "%s:%s", type_name(type), digits);
}

static void print_value(Printer *printer, const Node *value) {
    Text *text = printer->text;
    if (!value)
        text_add(text, "_");
    else if (value->op == OP_CONSTANT)
        print_constant(printer, value->type, value->constant);
    else
        text_add(text, "%%%d", number_of(printer, value));
}

static void print_values(Printer *printer, Node *const *values, int count) {
    Text *text = printer->text;
    for (int i = 0; i < count; i++) {
        text_add(text, "%s", i ? ", " : "");
        print_value(printer, values[i]);
    }
}

static void print_array_name(Printer *printer, const Array *array) {
    text_add(printer->text, " %s@%d", shown(printer, array->name), array->id);
}

static void print_access(Printer *printer, const Node *node) {
    Text *text = printer->text;
    int rank = node_index_count(node);
    for (int axis = 0; axis < rank; axis++) {
        text_add(text, "%s", axis ? ", " : "[");
        print_value(printer, node->arguments[axis]);
        if (node->boundary[axis] != BOUNDARY_INSIDE)
            text_add(text, " %s", boundary_name(node->boundary[axis]));
        if (node->boundary[axis] == BOUNDARY_FILL) {
            text_add(text, " ");
            print_value(printer, node->arguments[rank + axis]);
        }
        text_add(text, "%s", axis == rank - 1 ? "]" : "");
    }
    if (node->op != OP_LOAD) {
        text_add(text, " <- ");
        print_value(printer, node->arguments[rank]);
    }
}

static void print_call(Printer *printer, const Call *call) {
    Text *text = printer->text;
    for (int i = 0; i < call->reads.count; i++) {
        print_array_name(printer, call->reads.items[i]);
        text_add(text, "%s", call->last && call->last[i] ? " (last use)" : "");
    }
    text_add(text, "%s", call->writes.count + call->variables.count ? " ->" : "");
    FOR_EACH (array, call->writes)
        print_array_name(printer, *array);
    FOR_EACH (variable, call->variables)
        text_add(text, " %%%d", number_of(printer, *variable));
}

static void print_operation(Printer *printer, const Node *node) {
    Text *text = printer->text;
    if (op_is(node->op, VALUE) || node->op == OP_VARIABLE)
        text_add(text, "%%%d: %s = ", number_of(printer, node), type_name(node->type));
    else if (node->op == OP_BLOCK || node->op == OP_LOOP)
        text_add(text, "%%%d = ", number_of(printer, node));
    text_add(text, "%s", OP_INFO[node->op].name);
    if (node->call && node->call->callee)
        text_add(text, " %s", node->call->callee->name);
    if (node->array)
        print_array_name(printer, node->array);
    if (node->target)
        text_add(text, " %%%d%s", number_of(printer, node->target), node->count ? " <-" : "");
    if (node->op == OP_ARGUMENT || node->op == OP_INDEX || node->op == OP_EXTENT ||
        node->op == OP_APPEND)
        text_add(text, " #%d", node->number);

    if (op_is(node->op, ACCESSES)) {
        print_access(printer, node);
        text_add(text, "%s", node->is_before_loop ? " before loop" : "");
    } else if (node->op == OP_CONSTANT) {
        text_add(text, " ");
        print_value(printer, node);
    } else if (node->count) {
        text_add(text, " ");
        print_values(printer, node->arguments, node->count);
    }
    if (node->call)
        print_call(printer, node->call);
    if (node->text && !printer->numbers)
        text_add(text, " \"%s\"", node->text);
}

void print_node(Text *text, const Node *node) {
    print_operation(&(Printer){.text = text}, node);
}

static void print_block(Printer *printer, const Block *block, int depth) {
    Text *text = printer->text;
    FOR_EACH_NODE (node, *block) {
        text_add(text, "%*s", 2 * depth, "");
        print_operation(printer, node);
        const char *remark = printer->remark ? printer->remark(printer->context, node) : NULL;
        text_add(text, "%s%s%s\n", op_is(node->op, NESTS) ? " {" : "", remark ? "  ; " : "",
                 remark ? remark : "");
        if (!op_is(node->op, NESTS))
            continue;
        print_block(printer, &node->body, depth + 1);
        if (node->otherwise.first) {
            text_add(text, "%*s} else {\n", 2 * depth, "");
            print_block(printer, &node->otherwise, depth + 1);
        }
        text_add(text, "%*s}\n", 2 * depth, "");
    }
}

static void print_table(Printer *printer, const Array *table) {
    Text *text = printer->text;
    int64_t count = 1;
    for (int axis = 0; axis < table->rank; axis++)
        count *= table->extent[axis]->constant.whole;
    for (int64_t i = 0; i < count; i++) {
        text_add(text, "%s", i ? ", " : " = ");
        print_constant(
            printer, table->type,
            scalar_load(table->type, (const char *)table->data + i * type_size(table->type)));
    }
}

static void print_array(Printer *printer, const Array *array) {
    Text *text = printer->text;
    static const char *const kinds[] = {"parameter", "output", "collector",
                                        "local",     "table",  "variable"};
    text_add(text, "  %s", kinds[array->kind]);
    print_array_name(printer, array);
    text_add(text, ": %s[", type_name(array->type));
    print_values(printer, array->extent, array->rank);
    text_add(text, "]");
    if (array->kind == ARRAY_COLLECTOR)
        text_add(text, " %s%s%s", collect_name(array->collect),
                 array->emits.by_row       ? " by row"
                 : array->emits.is_by_cell ? " by cell"
                                           : "",
                 array->emits.are_few ? " of few" : "");
    if (array->is_swept)
        text_add(text, " swept");
    if (array->is_covered)
        text_add(text, " covered");
    if (array->from)
        text_add(text, " from @%d", array->from->id);
    if (array->kind == ARRAY_TABLE)
        print_table(printer, array);
    for (int axis = 0; axis < array->rank; axis++) {
        const AxisMap *map = &array->map[axis];
        if (!map->low)
            continue;
        text_add(text, " axis%d(", axis);
        if (map->cell_axis != NO_AXIS)
            text_add(text, "index%d * %d / %d + ", map->cell_axis, map->times, map->over);
        print_value(printer, map->low);
        text_add(text, "..");
        print_value(printer, map->high);
        text_add(text, ")");
    }
    if (array->components)
        text_add(text, " components %#x", array->components);
    if (printer->numbers)
        text_add(text, " slot %d", array->slot);
    if (array->planes)
        text_add(text, " planes %d", array->planes);
    text_add(text, "\n");
}

static void print_whole(Printer *printer, const Function *function) {
    Text *text = printer->text;
    text_add(text, "%s %s", function->is_kernel ? "kernel" : "plan",
             shown(printer, function->name));
    for (int axis = 0; axis < function->rank; axis++) {
        text_add(text, "%s%s: ", axis ? ", " : " over ",
                 shown(printer, function->index_name[axis]));
        print_value(printer, function->domain[axis]);
        if (function->valid_low[axis]) {
            text_add(text, " valid(");
            print_values(printer, (Node *[]){function->valid_low[axis], function->valid_high[axis]},
                         2);
            text_add(text, ")");
        }
    }
    text_add(text, "; %s math\n", function->math == LK_MATH_FAST ? "fast" : "strict");
    FOR_EACH (array, function->arrays)
        print_array(printer, *array);
    for (int i = 0; i < function->scalar_count; i++) {
        Magnitude magnitude = scalar_parameter(function, i)->magnitude;
        if (magnitude)
            text_add(text, "  #%d is %s\n", i, magnitude == A_PLACE ? "a place" : "no radius");
    }
    text_add(text, "setup:\n");
    print_block(printer, &function->setup, 1);
    text_add(text, "body:\n");
    print_block(printer, &function->body, 1);
}

void print_function(Text *text, const Function *function, Remark *remark, const void *context) {
    print_whole(&(Printer){text, remark, .context = context}, function);
}

void print_structure(Text *text, const Function *kernel) {
    print_whole(&(Printer){text, .numbers = NEW_ARRAY(text->arena, int, kernel->node_count)},
                kernel);
}
