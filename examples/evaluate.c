/* A small array language that runs on Lockstep. See docs/generating.md.
 *
 * Each line of a script assigns to `a` or `b`, which are the halves of one matrix of the host's.
 * An expression has numbers, those two, + - * / ( ), and t[...] for a table of squares. */
#include <lockstep.h>

#include <ctype.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, COLUMNS = 3, SQUARES = 50 };

static float matrix[ROWS][2 * COLUMNS] = {{1, 2, 3, 1, 1, 1}, {4, 5, 6, 2, 2, 2}};
static float squares[SQUARES];

typedef struct Statement {
    const char *file;
    int line;
    const char *text; /* such as "a = a + b" */
} Statement;

/* ---- Translating ---- */

/* Writes the token at `text`, and returns its length. Nothing else of the user's is let through. */
static size_t write_token(FILE *source, const char *text) {
    size_t digits = strspn(text, "0123456789.");
    if (digits)
        (void)fprintf(source, "%.*s", (int)digits, text);
    else if (*text == 'a' || *text == 'b')
        (void)fprintf(source, "%c[y, x]", *text);
    else if (strncmp(text, "t[", 2) == 0)
        (void)fputs("t[i32(", source);
    else if (*text == ']')
        (void)fputs(")]", source);
    else
        (void)fputc(strchr("+-*/()", *text) ? *text : '$', source); /* which Lockstep refuses */
    return digits ? digits : 1 + (strncmp(text, "t[", 2) == 0);
}

/* Names need not repeat: statements of one form share their machine code anyway. */
static char *translate(const Statement *statement) {
    char *text = NULL;
    size_t length = 0;
    FILE *source = open_memstream(&text, &length);
    if (!source)
        return NULL;
    (void)fprintf(
        source,
        "kernel line%d(a: f32[h, w], b: f32[h, w], t: f32[n]) -> f32 over (y: h, x: w) {\n"
        "return",
        statement->line);
    for (const char *at = statement->text + strlen("a = "); *at; at += strspn(at, " ")) {
        (void)fprintf(source, "\n#at %d:%d %s\n", statement->line, (int)(at - statement->text) + 1,
                      statement->file);
        at += write_token(source, at);
    }
    (void)fputs("; }", source);
    return fclose(source) == 0 ? text : NULL;
}

/* ---- Running ---- */

static lk_run *_Atomic running;
static _Atomic uint64_t running_execution;

/* However late this comes, it cannot stop a later execution. */
static void interrupt(int number) {
    (void)number;
    // NOLINTNEXTLINE(bugprone-signal-handler): this call is safe in one
    lk_run_cancel_execution(running, running_execution);
}

static lk_status set_arguments(lk_run *run, char target) {
    const int64_t strides[] = {sizeof matrix[0], sizeof matrix[0][0]};
    lk_view a = {LK_F32, 2, {ROWS, COLUMNS}, &matrix[0][0]}, b = a;
    b.data = &matrix[0][COLUMNS];
    lk_status status = lk_run_set_strided(run, "a", &a, strides);
    status = status ? status : lk_run_set_strided(run, "b", &b, strides);
    status = status ? status : lk_run_set(run, "t", &(lk_view){LK_F32, 1, {SQUARES}, squares});
    return status ? status : lk_run_give_up(run, target == 'a' ? "a" : "b", "result");
}

static lk_status prepare(lk_engine *engine, const Statement *statement, lk_run **run) {
    char *source = translate(statement);
    if (!source)
        return lk_fail(LK_ERROR_MEMORY, "out of memory");
    lk_program *program = NULL;
    lk_status status = lk_compile(engine, source, strlen(source), NULL, &program);
    status = status ? status : lk_run_create(lk_program_plan_at(program, 0), NULL, run);
    lk_program_free(program);
    free(source);
    return status ? status : set_arguments(*run, statement->text[0]);
}

static lk_status execute(lk_run *run) {
    running_execution = lk_run_execution(run);
    running = run;
    lk_status status = lk_run_execute(run);
    running = NULL;
    return status;
}

/* ---- Speaking in the script's own terms ---- */

static void print_failure(void) {
    lk_error error = {.size = sizeof error};
    lk_last_error_details(&error);
    (void)printf("%s:%d:%d: error: ", error.file, error.line, error.column);
    if (error.fault == LK_FAULT_INDEX)
        (void)printf("there is no square of %d, for row %d and column %d\n", (int)error.index[0],
                     (int)error.cell[0], (int)error.cell[1]);
    else
        (void)puts(error.status == LK_ERROR_COMPILE ? "bad syntax" : error.cause);
}

static void print_result(lk_run *run, char target) {
    lk_report report = {.size = sizeof report};
    lk_run_report(run, &report);
    (void)printf("%c =", target);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        (void)printf(" %g", matrix[i / COLUMNS][i % COLUMNS + (target == 'b') * COLUMNS]);
    (void)printf(" (%s)\n", report.interpreted_steps ? "interpreted" : "compiled");
}

/* A line that starts with a capital is one that the script's author knows to be hot. */
static bool evaluate(lk_engine *engine, const char *file, int line, char *text) {
    bool is_hot = isupper((unsigned char)text[0]);
    text[0] = (char)tolower((unsigned char)text[0]);
    if (strncmp(text, "a = ", 4) != 0 && strncmp(text, "b = ", 4) != 0) {
        (void)printf("%s:%d:1: error: expected 'a = ' or 'b = '\n", file, line);
        return false;
    }
    lk_run *run = NULL;
    bool has_failed = prepare(engine, &(Statement){file, line, text}, &run) ||
                      (is_hot && lk_run_compile(run)) || execute(run);
    if (has_failed)
        print_failure();
    else
        print_result(run, text[0]);
    lk_run_free(run);
    return !has_failed;
}

/* The arguments are the script's lines. */
int main(int count, char **arguments) {
    lk_engine *engine = NULL;
    if (lk_engine_create(NULL, &engine)) {
        (void)fprintf(stderr, "%s\n", lk_last_error());
        return EXIT_FAILURE;
    }
    (void)signal(SIGINT, interrupt);
    for (int i = 0; i < SQUARES; i++)
        squares[i] = (float)(i * i);
    bool is_fine = true;
    for (int line = 1; line < count; line++)
        is_fine &= evaluate(engine, "script", line, arguments[line]);
    lk_engine_free(engine);
    return is_fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
