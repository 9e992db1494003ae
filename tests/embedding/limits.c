/* Monstrous sources, under a cap on memory, processor time and stack. Each is refused with a
 * message, or else gives the interpreter's result. */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/numbers.h"
#include "base/text.h"
#include "tests/embedding/child.h"
#include "tests/embedding/expect.h"
#include "tests/embedding/sample.h"

enum { SECONDS = 20, MEMORY = 2000 << 20, STACK = 1 << 20 };

/* The source is `head`, `count` times `open`, `middle`, `count` times `close`, and `tail`. In
 * `open`, # stands for the round's number, counted from 1, and @ for the number before it. */
typedef struct Monster {
    const char *name;
    int count;
    const char *head, *open, *middle, *close, *tail;
    bool refused;
} Monster;

#define KERNEL "kernel k(n: i32 = 9) -> i32 over (i: n) { "
#define PLAN "plan p(v: i32 = 1) -> v { "

static const Monster MONSTERS[] = {
    {"a huge file", 2000000, "", "// forty bytes of comment on each line\n", PLAN "}", "", "",
     true},
    {"parentheses", 100000, KERNEL "return ", "(", "i", ")", "; }", true},
    {"negations", 100000, KERNEL "return ", "- ", "i", "", "; }", true},
    {"calls", 100000, KERNEL "return ", "abs(", "i", ")", "; }", true},
    {"choices", 50000, KERNEL "return ", "i == # ? 1 : ", "0", "", "; }", false},
    {"brackets", 100000, "const A = ", "[", "1", "]", "; " PLAN "}", true},
    {"blocks", 50000, KERNEL, "if i > # { ", "return 1;", " }", " return 0; }", true},
    {"loops", 20000, PLAN, "while v < 0 { ", "v = 1;", " }", " }", true},
    {"doubling functions", 40, "fn f0(v: i32) -> i32 { return v * v + 1; }\n",
     "fn f#(v: i32) -> i32 { return f@(f@(v)); }\n", KERNEL "return f40(i); }", "", "", true},
    {"doubling empty functions", 40, "fn f0(v: i32) -> i32 { return v; }\n",
     "fn f#(v: i32) -> i32 { return f@(f@(v)); }\n", KERNEL "return f40(i); }", "", "", false},
    {"doubling unused functions", 40, "fn f0(v: i32) -> i32 { return v + 1; }\n",
     "fn f#(v: i32) -> i32 { return f@(v) + f@(v + 1); }\n", PLAN "}", "", "", false},
    {"doubling constants", 60, "const C0 = 1.0;\n", "const C# = C@ + C@;\n", PLAN "v = i32(C60); }",
     "", "", false},
    {"a chain of functions", 20000, "fn f0(v: i32) -> i32 { return v; }\n",
     "fn f#(v: i32) -> i32 { return f@(v); }\n", KERNEL "return f20000(i); }", "", "", false},
    {"a chain of constants", 20000, "const C0 = 1;\n", "const C# = C@ + 1;\n", PLAN "v = C20000; }",
     "", "", false},
    {"a chain of plans", 5000, "plan p0(v: i32) -> v { v += 1; }\n",
     "plan p#(v: i32 = 1) -> v { v = p@(v); }\n", "", "", "", false},
    {"a long sum", 100000, PLAN "v = v", " + v * #", "", "", "; }", false},
    {"else if", 20000, PLAN, "if v == # { v = 0; } else ", "{ v = 1; }", "", " }", false},
    {"many names", 20000, PLAN "let a0 = v; ", "let a# = a@ * v + 1; ", "v = a50000; }", "", "",
     false},
    {"a long name", 500000, PLAN "let ", "a", " = 1; }", "", "", false},
    {"nested short loops", 8, KERNEL "var s = i; ", "for j# in 0..n / 9 + 1 { for u# in 0..2 { ",
     "s = s * 3 + 1;", " } }", " return s; }", false},
    {"loops that are guessed to be long", 14, KERNEL "var s = i; ", "for j# in 0..n / 9 { ",
     "s = s * 3 + 1;", " }", " return s; }", false},
    {"nested plan loops", 40, PLAN "let z = sum(zeros(i32, 9)); ",
     "var a# = 0; for t# in 0..z { a# += 1; ", "v += 1;", " }", " }", false},
    {"a very long block", 14, "fn f0(v: i32) -> i32 { return v * v + 1; }\n",
     "fn f#(v: i32) -> i32 { return f@(f@(v)); }\n", KERNEL "return f14(i); }", "", "", false},
    {"many loops", 600, KERNEL "var s = i; ",
     "for j in 0..n { if s % 3 == 1 { break; } s = s * 5 + j + #; } s += i; ", "return s; }", "",
     "", false},
    {"many returns", 600, KERNEL "var s = i; ",
     "if s == 7 * # { return #; } while s > 9 { s /= 2; } s += #; ", "return s; }", "", "", false},
    {"a huge local array", 0, KERNEL "var a: i32[2000000000]; a[i] = 1; return a[0]; }", "", "", "",
     "", false},
    {"endless recursion", 0, PLAN "v = p(v + 1); }", "", "", "", "", true},
};

static const char *source_of(Arena *arena, const Monster *monster) {
    Text text = {.arena = arena};
    text_add(&text, "%s", monster->head);
    for (int round = 1; round <= monster->count; round++)
        for (const char *rest = monster->open; *rest;) {
            int plain = (int)strcspn(rest, "#@");
            text_add(&text, "%.*s", plain, rest);
            rest += plain;
            if (*rest)
                text_add(&text, "%d", round - (*rest++ == '@'));
        }
    text_add(&text, "%s", monster->middle);
    for (int round = 0; *monster->close && round < monster->count; round++)
        text_add(&text, "%s", monster->close);
    text_add(&text, "%s", monster->tail);
    return text_string(&text);
}

static lk_status run_monster(const char *source, lk_backend backend, lk_view *result) {
    lk_run *run = NULL;
    lk_engine *engine = engine_with((lk_engine_options){.threads = 1});
    lk_status status = run_from_source(engine, source, SHARED_RUN(.backend = backend), &run);
    status = status ? status : lk_run_execute(run);
    if (!status && lk_run_result(run, "v", result))
        status = lk_run_result(run, "result", result);
    return status;
}

static bool interpreter_agrees(const char *source, const lk_view *result) {
    lk_view expected;
    size_t count = result->rank ? (size_t)result->shape[0] : 1;
    return run_monster(source, LK_BACKEND_REFERENCE, &expected) == LK_OK &&
           memcmp(result->data, expected.data, count * sizeof(int32_t)) == 0;
}

static void *face_monster(void *context) {
    const Monster *monster = context;
    Error error = {0};
    Arena arena = {.error = &error};
    const char *source = source_of(&arena, monster);
    lk_view result = {0};
    lk_status status = run_monster(source, LK_BACKEND_CPU, &result);
    const char *cause = status ? lk_last_error_cause(NULL, NULL) : "it ran";
    printf("%s: %s\n", monster->name, cause);
    (void)fflush(stdout);
    /* A refusal names what is too large, or the limit that it passed. */
    bool clear = strstr(cause, "too ") || strpbrk(cause, "0123456789");
    bool right = status ? status != LK_ERROR_INTERNAL && clear
                        : !monster->refused && interpreter_agrees(source, &result);
    return right ? context : NULL;
}

static int face_under_caps(void *monster) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* Sanitizers take their own stack, time and address space. */
    if (!SANITIZED) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS, SECONDS});
        setrlimit(RLIMIT_AS, &(struct rlimit){MEMORY, MEMORY});
        pthread_attr_setstacksize(&attributes, STACK);
    }
    pthread_t thread;
    void *right = NULL;
    if (pthread_create(&thread, &attributes, face_monster, monster) == 0)
        pthread_join(thread, &right);
    return !right;
}

static void is_refused_or_runs(void **state) {
    assert_int_equal(status_of_child(face_under_caps, *state), 0);
}

static void the_report_says_that_a_vast_kernel_is_unoptimised(void **state) {
    (void)state;
    static const Monster vast = {
        "", 900,  KERNEL "var s = i; ", "while s > # { s /= 2; } s += #; ", "return s; }", "",
        "", false};
    Error error = {0};
    Arena arena = {.error = &error};
    lk_engine *engine = engine_with((lk_engine_options){.threads = 1});
    lk_run *run = NULL;
    expect_ok(run_from_source(engine, source_of(&arena, &vast), NULL, &run));
    expect_ok(lk_run_execute(run));
    lk_report report = {.size = sizeof report};
    expect_ok(lk_run_report(run, &report));
    assert_true(report.fallback_reason && strstr(report.fallback_reason, "too large"));
    lk_run_free(run);
    lk_engine_free(engine);
    arena_free(&arena);
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(MONSTERS) + 1] = {
        [COUNT_OF(MONSTERS)] = cmocka_unit_test(the_report_says_that_a_vast_kernel_is_unoptimised)};
    for (int i = 0; i < COUNT_OF(MONSTERS); i++)
        tests[i] = (struct CMUnitTest){MONSTERS[i].name, is_refused_or_runs,
                                       .initial_state = (void *)&MONSTERS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
