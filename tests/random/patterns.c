/* The scatter-shaped kernels that the engine rewrites, and near misses that it must leave alone.
 * All take the same parameters. */
#include "tests/random/writer.h"

#include "tests/support/views.h"

enum { CASES = 3 };

typedef struct Pattern {
    lk_type type, key_type;
    bool has_rows;            /* the domain has an axis y of rows, beside the axis i */
    const char *key, *weight; /* at position k */
} Pattern;

static void write_accumulation(Writer *writer, const Pattern *pattern) {
    static const char *const USUAL[] = {"total += %s;", "total = total + %s;",
                                        "total = %s + total;", "total += 1;"};
    static const char *const UNUSUAL[] = {
        "total -= %s;",
        "total = max(total, %s);",
        "total = %s;",
        "total += %s * gain;",
        "total = total * 3 + %s;",
        "total += $T(k);",
        "total += %s + $T(i);",
        "total += %s; if total > 2 { break; }",
    };
    const char *form = chance(writer, 70) || is_tame(writer, pattern->type) ? PICK(writer, USUAL)
                                                                            : PICK(writer, UNUSUAL);
    say(writer, pattern->type, form, pattern->weight);
}

static void write_match(Writer *writer, const Pattern *pattern) {
    static const char *const MATCHES[] = {
        "%s == $T(i)",          "$T(i) == %s",
        "i32(%s) == i",         "%s == $T(i + $k)",
        "%s + 1 == $T(i)",      "%s == $T(i)",
        "%s $r $T(i)",          "%s == $T(2 * i)",
        "i32(%s) %% bins == i", "%s == $T(i) && k %% 3 != 0",
    };
    static const char *const FLOAT_MATCHES[] = {
        "abs(%s - $T(i)) < 0.5",       "abs($T(i) - %s) < 0.5", "abs(%s - $T(i)) <= 0.5",
        "abs(%s * 0.5 - $T(i)) < 0.5", "abs(%s - $T(i)) < 1.5", "floor(%s * 0.3) == $T(i)",
    };
    bool nearly = type_is_float(pattern->key_type) && chance(writer, 50);
    say(writer, pattern->key_type, nearly ? PICK(writer, FLOAT_MATCHES) : PICK(writer, MATCHES),
        pattern->key);
}

static void write_scan_per_bin(Writer *writer, const Pattern *pattern) {
    static const char *const RANGES[] = {"0..n",     "0..n", "0..n", "1..n - 1", "n - 1..-1 by -1",
                                         "0..n by 2"};
    SAY(writer, "\nfor k in %s", PICK(writer, RANGES));
    Scope outer = open_block(writer);
    int spelling = between(writer, 0, 4);
    SAY(writer, "\n%s", spelling == 0 ? "total += " : spelling == 1 ? "if !(" : "if ");
    write_match(writer, pattern);
    if (spelling == 0) {
        SAY(writer, " ? %s : 0;", pattern->weight);
    } else {
        SAY(writer, "%s", spelling == 1 ? ") { continue; }\n" : " { ");
        write_accumulation(writer, pattern);
        SAY(writer, "%s", spelling == 1 ? "" : " }");
    }
    close_block(writer, outer);
}

static void write_prefix_per_cell(Writer *writer, const Pattern *pattern) {
    static const char *const RANGES[] = {"0..i",     "0..i + 1",    "0..i + 1", "1..i",
                                         "i..n",     "i..-1 by -1", "0..i / 2", "max(i - 3, 0)..i",
                                         "0..i + $p"};
    bool by_test = chance(writer, 25);
    bool filtered = chance(writer, 25);
    SAY(writer, "\nfor k in %s {", by_test ? "0..n" : PICK(writer, RANGES));
    SAY(writer, " if %s && ", by_test ? "k $r i" : "true");
    SAY(writer, "%s%s { ", filtered ? pattern->key : "true", filtered ? " > 2" : "");
    write_accumulation(writer, pattern);
    SAY(writer, " } }");
}

/* Each lane walks a row, or a block, of its own. */
static void write_row_per_lane(Writer *writer, const Pattern *pattern) {
    Pattern walked = *pattern;
    bool blocks = chance(writer, 35);
    walked.weight = blocks ? "line[min(i * 5 + k, n - 1)]" : "weights[i, k]";
    SAY(writer, "\nfor k in %s { ", blocks ? "0..5" : "0..n");
    write_accumulation(writer, &walked);
    SAY(writer, " }");
}

static void write_search_per_slot(Writer *writer, const Pattern *pattern) {
    SAY(writer, "\nvar (low, high) = (0, n - 1);\nwhile low < high {"
                "\n    let k = (low + high) / 2;");
    say(writer, pattern->key_type, "\n    if %s $r $T(i) { high = k; } else { low = k + 1; }\n}",
        pattern->key);
    SAY(writer, "\nlet k = low;\ntotal += %s;", pattern->weight);
}

static void write_kernel(Writer *writer, const Pattern *pattern) {
    static const struct {
        void (*write)(Writer *, const Pattern *);
        const char *extent;
    } KINDS[] = {{write_scan_per_bin, "bins"},   {write_scan_per_bin, "bins"},
                 {write_scan_per_bin, "bins"},   {write_prefix_per_cell, "n"},
                 {write_prefix_per_cell, "n"},   {write_row_per_lane, "h"},
                 {write_search_per_slot, "bins"}};
    int kind = between(writer, 0, COUNT_OF(KINDS) - 1);
    start_scope(writer, 0);
    say(writer, pattern->key_type, "\nkernel main(keys: $T[h, n], codes: $T[n], ");
    say(writer, pattern->type, "weights: $T[h, n], line: $T[n], bins: i32, gain: $T) -> $T");
    const char *domain = chance(writer, 60) ? " over (y: h, i: %s)" : " over (i: %s, y: h)";
    SAY(writer, pattern->has_rows ? domain : " over (i: %s)", KINDS[kind].extent);
    Scope outer = open_block(writer);
    say(writer, pattern->type, "\nvar total: $T = %s;", chance(writer, 75) ? "0" : "$l + $T(i)");
    KINDS[kind].write(writer, pattern);
    say(writer, pattern->type, "\nreturn %s;",
        chance(writer, 75) ? "total" : "total * gain + $T(i)");
    close_block(writer, outer);
}

static void write_case(Writer *writer, const char *clauses) {
    int shape[2];
    random_shape(writer, 2, 0, shape);
    int bins = between(writer, 0, 20);
    const char *weights = random_filling(writer, 25);
    bool awkward_keys = chance(writer, 20) && writer->floats != FLOATS_TAME;
    SAY(writer, "\n//> run main bins=%d gain=3", bins);
    for (int rank = 1; rank <= 2; rank++) {
        const int *extents = shape + 2 - rank;
        write_filled(writer, rank == 1 ? "line" : "weights", weights, rank, extents);
        write_filled(writer, rank == 1 ? "codes" : "keys", awkward_keys ? "awkward" : "whole", rank,
                     extents);
        if (!awkward_keys)
            SAY(writer, " in -2..%d", bins + 2);
    }
    SAY(writer, " %s", clauses);
}

void write_pattern_program(Writer *writer, const char *clauses) {
    Pattern pattern = {.type = random_number_type(writer)};
    pattern.key_type = random_number_type(writer);
    pattern.has_rows = chance(writer, 45);
    pattern.key = pattern.has_rows && chance(writer, 80) ? "keys[y, k]" : "codes[k]";
    pattern.weight = pattern.has_rows && chance(writer, 70) ? "weights[y, k]" : "line[k]";
    write_kernel(writer, &pattern);
    for (int i = 0; i < CASES; i++)
        write_case(writer, clauses);
}
