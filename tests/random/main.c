/* Compares a backend with the interpreter on random programs.
 *
 *   test_random [--seed FIRST] [--count N] [--step N] [--webgpu | --interpreter] [--print]
 *
 * Seeds that are 16 apart give programs of one kind. A program that fails is printed with its
 * cases, as a file that test_conformance can run. For one that crashes, --print writes each program
 * before it runs. */
#include <getopt.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/numbers.h"
#include "base/text.h"
#include "tests/random/generator.h"
#include "tests/support/check.h"
#include "tests/support/configurations.h"

enum { QUICK_COUNT = 60 };

typedef struct Search {
    Checker checker;
    Arena arena;
    uint64_t seed, count, step;
    bool print;
    int faults;
} Search;

static void try_seed(Search *search, uint64_t seed) {
    static const Floats ON_GPU[] = {FLOATS_NONE, FLOATS_TAME, FLOATS_NONE, FLOATS_TAME,
                                    FLOATS_NONE, FLOATS_TAME, FLOATS_WILD};
    Checker *checker = &search->checker;
    Floats floats = checker->webgpu ? ON_GPU[seed % COUNT_OF(ON_GPU)] : FLOATS_WILD;
    checker->is_chaotic = checker->webgpu && floats == FLOATS_WILD;
    Source source = {text_format(&search->arena, "seed%" PRIu64 ".lk", seed),
                     .text = random_program(&search->arena, seed, floats)};
    if (search->print)
        fprintf(stderr, "// seed %" PRIu64 "\n%s", seed, source.text);
    if (check_source(checker, &source) == 0)
        return;
    search->faults++;
    fprintf(stderr, "// seed %" PRIu64 " fails\n%s", seed, search->print ? "" : source.text);
}

static void try_seeds(void *context) {
    Search *search = context;
    for (uint64_t i = 0; i < search->count; i++) {
        try_seed(search, search->seed + i * search->step);
        arena_reset(&search->arena);
    }
}

static void random_programs_agree(void **state) {
    Search *search = *state;
    assert_int_equal(error_try(search->arena.error, try_seeds, search), LK_OK);
    print_message("%d runs, of which %d ended in an error\n", search->checker.runs,
                  search->checker.failed);
    assert_int_equal(search->faults, 0);
    /* Programs that mostly failed would compare little but their messages. */
    if (search->count < QUICK_COUNT || search->step != 1 || search->checker.only_interprets ||
        search->checker.enlarges)
        return;
    assert_true(4 * search->checker.failed < search->checker.runs);
    /* Nor would an optimisation that always declined. Padding is for larger arrays than these. */
    unsigned wanted = search->checker.webgpu ? LK_INLINE | LK_SPECULATION | LK_TIME_TILING
                                             : (2 * LK_SKEWING - 1) & ~LK_PADDING;
    if (wanted & ~search->checker.applied)
        fail_msg("no program used %s", optimisation_name(wanted & ~search->checker.applied));
}

static bool read_options(Search *search, int argc, char **argv) {
    static const struct option OPTIONS[] = {
        {"seed", required_argument, NULL, 's'},  {"count", required_argument, NULL, 'c'},
        {"step", required_argument, NULL, 't'},  {"webgpu", no_argument, NULL, 'w'},
        {"interpreter", no_argument, NULL, 'i'}, {"large", no_argument, NULL, 'l'},
        {"print", no_argument, NULL, 'p'},       {0}};
    for (;;) {
        switch (getopt_long(argc, argv, "", OPTIONS, NULL)) {
        case 's': search->seed = strtoull(optarg, NULL, 10); break;
        case 'c': search->count = strtoull(optarg, NULL, 10); break;
        case 't': search->step = strtoull(optarg, NULL, 10); break;
        case 'w': search->checker.webgpu = true; break;
        case 'i': search->checker.only_interprets = true; break;
        case 'l': search->checker.enlarges = true; break;
        case 'p': search->print = true; break;
        case -1: return optind == argc && search->count > 0;
        default: return false;
        }
    }
}

int main(int argc, char **argv) {
    Error error = {0};
    Search search = {.arena = {.error = &error}, .count = QUICK_COUNT, .step = 1};
    if (!read_options(&search, argc, argv)) {
        fputs("usage: test_random [--seed FIRST] [--count N] [--step N] [--webgpu | --interpreter "
              "| --large] "
              "[--print]\n",
              stderr);
        return EXIT_FAILURE;
    }
    search.checker.engine = test_engine(NULL);
    if (!search.checker.engine)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(random_programs_agree, &search)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lk_engine_free(search.checker.engine);
    arena_free(&search.arena);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
