#include "tests/support/cases.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/configurations.h"
#include "tests/support/views.h"

static const char MARK[] = "//>";

/* What D, H and W stand for in a sweep: empty, narrower than a stencil, round each vector width,
 * and large enough for several tiles. */
static const char SWEPT_NAMES[] = "DHW";
static const int SWEPT_SHAPES[][3] = {{1, 1, 1},  {2, 2, 3},   {2, 0, 5},  {3, 4, 0},  {1, 9, 1},
                                      {4, 1, 17}, {5, 16, 32}, {2, 3, 70}, {7, 37, 53}};
enum { SMALL_SHAPES = 6 }; /* which come first */

typedef struct Reader {
    Arena *arena;
    const Source *source;
    const char *at;
    const int *swept; /* null outside a sweep */
} Reader;

static Place here(const Reader *reader) {
    return (Place){reader->source, (int)(reader->at - reader->source->text)};
}

static _Noreturn void expected(const Reader *reader, const char *what) {
    error_throw(reader->arena->error, LK_ERROR_USAGE, here(reader), "expected %s", what);
}

static void skip_to_mark(Reader *reader) {
    const char *mark = strstr(reader->at, MARK);
    reader->at = mark ? mark + strlen(MARK) : strchr(reader->at, '\0');
}

static void advance(Reader *reader, size_t count) {
    reader->at += count;
    while (isspace((unsigned char)*reader->at))
        if (*reader->at++ == '\n')
            skip_to_mark(reader);
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool at_binding(const Reader *reader) {
    size_t length = word_length(reader->at);
    return length > 0 && reader->at[length] && strchr("=~:", reader->at[length]);
}

static bool take(Reader *reader, const char *token) {
    size_t length = strlen(token);
    bool found = strncmp(reader->at, token, length) == 0 &&
                 (!word_length(token) || word_length(reader->at) == length);
    if (found)
        advance(reader, length);
    return found;
}

static void need(Reader *reader, const char *token) {
    if (!take(reader, token))
        expected(reader, token);
}

static const char *read_text(Reader *reader, size_t length) {
    if (length == 0)
        expected(reader, "a word");
    const char *text = arena_string(reader->arena, reader->at, length);
    advance(reader, length);
    return text;
}

static const char *read_word(Reader *reader) {
    return read_text(reader, word_length(reader->at));
}

/* number = "true" | "false" | swept [whole] | what strtold reads, without a dot at its end */
static long double read_number(Reader *reader) {
    if (take(reader, "true"))
        return 1;
    if (take(reader, "false"))
        return 0;
    char *end = NULL;
    long double number = 0;
    const char *swept = *reader->at ? strchr(SWEPT_NAMES, *reader->at) : NULL;
    if (swept && reader->swept) {
        number = reader->swept[swept - SWEPT_NAMES] + strtol(reader->at + 1, &end, 10);
    } else {
        number = strtold(reader->at, &end);
        if (end == reader->at)
            expected(reader, "a number");
        end -= end[-1] == '.';
    }
    advance(reader, (size_t)(end - reader->at));
    return number;
}

/* listed = number | "[" [listed {"," listed}] "]" */
static void read_listed(Reader *reader, Literal *literal, int axis) {
    if (axis == LK_MAX_RANK || !take(reader, "[")) {
        PUSH(reader->arena, literal->numbers, read_number(reader));
        return;
    }
    int extent = 0;
    for (; !take(reader, "]"); extent++) {
        if (extent > 0)
            need(reader, ",");
        read_listed(reader, literal, axis + 1);
    }
    literal->shape.rank = (int)most(literal->shape.rank, axis + 1);
    literal->shape.shape[axis] = extent;
}

/* filled = "(" [number {"," number}] ")" ["in" number ".." number] */
static Literal read_filled(Reader *reader, Filling filling) {
    Literal literal = {.filling = filling};
    need(reader, "(");
    while (literal.shape.rank < LK_MAX_RANK && !take(reader, ")")) {
        if (literal.shape.rank > 0)
            need(reader, ",");
        literal.shape.shape[literal.shape.rank++] = (int64_t)read_number(reader);
    }
    if (filling == WHOLE) {
        need(reader, "in");
        PUSH(reader->arena, literal.numbers, read_number(reader));
        need(reader, "..");
        PUSH(reader->arena, literal.numbers, read_number(reader));
    }
    return literal;
}

/* literal = listed | filling filled */
static Literal read_literal(Reader *reader) {
    static const char *const FILLINGS[] = {[ZEROS] = "zeros",
                                           [RAMP] = "ramp",
                                           [NOISE] = "noise",
                                           [WHOLE] = "whole",
                                           [AWKWARD] = "awkward"};
    for (int filling = ZEROS; filling < COUNT_OF(FILLINGS); filling++)
        if (take(reader, FILLINGS[filling]))
            return read_filled(reader, filling);
    Literal literal = {.filling = LISTED};
    read_listed(reader, &literal, 0);
    if (view_count(&literal.shape) != literal.numbers.count)
        expected(reader, "rows of equal length before this");
    return literal;
}

/* bindings = {name [":" type] ("=" | "~") literal} */
static void read_bindings(Reader *reader, Bindings *bindings) {
    while (at_binding(reader)) {
        Binding binding = {.name = read_word(reader)};
        if (take(reader, ":"))
            binding.type = read_word(reader);
        binding.approximate = take(reader, "~");
        if (!binding.approximate)
            need(reader, "=");
        binding.literal = read_literal(reader);
        PUSH(reader->arena, *bindings, binding);
    }
}

static const char *read_quoted(Reader *reader) {
    need(reader, "\"");
    const char *text = read_text(reader, strcspn(reader->at, "\"\n"));
    need(reader, "\"");
    return text;
}

static void read_phrases(Reader *reader, Case *test) {
    do
        PUSH(reader->arena, test->phrases, read_quoted(reader));
    while (*reader->at == '"');
}

/* tiles = "[" number {"," number} "]" "depth" number */
static void read_tiles(Reader *reader, lk_run_options *forced) {
    Literal extents = read_literal(reader);
    for (int axis = 0; axis < least(extents.numbers.count, COUNT_OF(forced->tile)); axis++)
        forced->tile[axis] = (int)extents.numbers.items[axis];
    need(reader, "depth");
    forced->tile_depth = (int)read_number(reader);
}

static unsigned read_optimisation(Reader *reader) {
    Place place = here(reader);
    unsigned optimisation = optimisation_named(read_word(reader));
    if (!optimisation)
        error_throw(reader->arena->error, LK_ERROR_USAGE, place, "there is no such optimisation");
    return optimisation;
}

static bool read_clause(Reader *reader, Case *test) {
    if (take(reader, "gives"))
        read_bindings(reader, &test->results);
    else if (take(reader, "fails"))
        read_phrases(reader, test);
    else if (take(reader, "prints"))
        test->printed = text_format(reader->arena, "%s%s\n", test->printed ? test->printed : "",
                                    read_quoted(reader));
    else if (take(reader, "define"))
        PUSH(reader->arena, test->defines, read_text(reader, strcspn(reader->at, " \n")));
    else if (take(reader, "lanes"))
        test->forced.lanes = (int)read_number(reader);
    else if (take(reader, "tiles"))
        read_tiles(reader, &test->forced);
    else if (take(reader, "may_fail"))
        test->may_fail = true;
    else if (take(reader, "strict"))
        test->strict_only = true;
    else if (take(reader, "fast"))
        test->fast_only = true;
    else if (take(reader, "uses"))
        test->uses |= read_optimisation(reader);
    else if (take(reader, "cpu_only"))
        test->cpu_only = true;
    else
        return false;
    return true;
}

/* case = name bindings {clause} */
static Case read_case(Reader *reader) {
    Case test = {.place = here(reader), .shape = ""};
    test.plan = read_word(reader);
    read_bindings(reader, &test.arguments);
    while (read_clause(reader, &test))
        continue;
    return test;
}

static void read_sweep(Reader *reader, Cases *cases) {
    const char *start = reader->at;
    for (int i = 0; i < COUNT_OF(SWEPT_SHAPES); i++) {
        const int *swept = SWEPT_SHAPES[i];
        *reader = (Reader){reader->arena, reader->source, start, swept};
        Case test = read_case(reader);
        test.shape = text_format(reader->arena, ", D=%d H=%d W=%d", swept[0], swept[1], swept[2]);
        int place = i + cases->count / COUNT_OF(SWEPT_SHAPES);
        test.skips_passes = place % 3 != 0;
        /* One of the large shapes is always in turn. */
        test.is_out_of_turn = i < SMALL_SHAPES ? place % 12 != 0 : test.skips_passes;
        PUSH(reader->arena, *cases, test);
    }
    reader->swept = NULL;
}

/* cases = {("run" | "sweep") case} */
Cases cases_read(Arena *arena, const Source *source) {
    Reader reader = {arena, source, source->text, NULL};
    skip_to_mark(&reader);
    advance(&reader, 0);
    Cases cases = {0};
    do {
        if (take(&reader, "run"))
            PUSH(arena, cases, read_case(&reader));
        else if (take(&reader, "sweep"))
            read_sweep(&reader, &cases);
        else
            expected(&reader, "a case that starts with 'run' or 'sweep'");
    } while (*reader.at);
    return cases;
}

static const char *find_import(void *source_text, const char *path, size_t *length) {
    char heading[256];
    snprintf(heading, sizeof heading, "/* file %s\n", path);
    const char *text = strstr(source_text, heading);
    if (!text)
        return NULL;
    text += strlen(heading);
    *length = (size_t)(strstr(text, "*/") - text);
    return text;
}

lk_status case_compile(lk_engine *engine, const Case *test, lk_math math, lk_program **program) {
    const Source *source = test->place.source;
    lk_compile_options options = {sizeof options,
                                  source->name,
                                  math,
                                  test->defines.items,
                                  test->defines.count,
                                  find_import,
                                  .context = (void *)source->text};
    return lk_compile(engine, source->text, strlen(source->text), &options, program);
}
