/* Under mpirun, requires of the ranks the interpreter's bits, or its error message.
 *
 *   test_mpi_programs FILE...               the cases of .lk files: see tests/support/README.md
 *   test_mpi_programs --random FIRST COUNT  random programs, by their seeds
 *   test_mpi_programs --grids FIRST COUNT   random solvers, made to be cut on any axes
 *
 * It prints how many runs were compared, how many were refused as impossible to split, and how many
 * of the first failed as the interpreter does. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "tests/mpi/grids.h"
#include "tests/mpi/spread.h"
#include "tests/random/generator.h"
#include "tests/support/cases.h"
#include "tests/support/check.h"
#include "tests/support/files.h"

enum { EVERY_PASS = LK_SPECIALISE | LK_UNROLL | LK_INVERT | LK_INLINE | LK_LAYOUT };

/* With one small byte, even the tests' tiny arrays are split. */
static const Spreading SPREADINGS[] = {
    {"the defaults", {.threads = 1}, .fence = FENCE_AFTER},
    {"even shares", {.threads = 1}, {.small_bytes = 1}, .fence = FENCE_BEFORE, .twice = true},
    {"deep halos and threads",
     {.threads = 2, .grain = 1, .disabled = LK_TIME_TILING | LK_FUSION},
     {.halo = 5, .small_bytes = 1, .overlap = true},
     .fence = FENCE_AFTER},
    {"deep halos and tiles",
     {.threads = 1, .tile_depth = 3, .tile = {16, 7, 2, 2}},
     {.halo = 12, .small_bytes = 1},
     .fence = FENCE_BEFORE},
    {"overlap and tiles",
     {.threads = 1, .tile_depth = 4},
     {.halo = 6, .small_bytes = 1, .overlap = true},
     .fence = FENCE_AFTER},
    {"uneven shares and tiles",
     {.threads = 1, .tile_depth = 8},
     {.halo = 4, .small_bytes = 64},
     .is_uneven = true,
     .fence = FENCE_AFTER},
    {"every pass, and speculation",
     {.threads = 1, .tile_depth = 5, .tile = {16, 3, 2, 2}, .forced = EVERY_PASS | LK_SPECULATION},
     {.halo = 8, .small_bytes = 1},
     .fence = FENCE_AFTER},
    {"every pass, with no tiles",
     {.threads = 2, .grain = 1, .disabled = LK_TIME_TILING, .forced = EVERY_PASS},
     {.halo = 3, .small_bytes = 64, .overlap = true},
     .is_uneven = true,
     .fence = FENCE_BEFORE},
    {"a checkpoint",
     {.threads = 1, .checkpoint_every = 1e-3, .forced = EVERY_PASS},
     {.halo = 3, .small_bytes = 64},
     .is_uneven = true,
     .fence = FENCE_AFTER,
     .suspensions = 5},
    {"uneven shares, interpreted",
     {.backend = LK_BACKEND_REFERENCE, .forced = LK_TIME_TILING},
     {.halo = 3, .small_bytes = 1},
     .is_uneven = true,
     .fence = FENCE_BEFORE},
};

typedef struct Tally {
    lk_engine *engine;
    Arena source_arena, arena;
    char **words;
    bool is_first_rank;
    int compared, refused, failed, faults;
} Tally;

static lk_program *compile(Tally *tally, const Case *test) {
    lk_program *program = NULL;
    if (case_compile(tally->engine, test, LK_MATH_FAST, &program))
        error_throw(tally->arena.error, LK_ERROR_COMPILE, NOWHERE, "%s", lk_last_error());
    return program;
}

static void check_case(Tally *tally, lk_program *program, const Case *test) {
    Arena *arena = &tally->arena;
    lk_plan *plan = NULL;
    if (lk_program_plan(program, test->plan, &plan))
        error_throw(arena->error, LK_ERROR_USAGE, test->place, "%s", lk_last_error());
    NamedViews arguments = {0};
    FOR_EACH (binding, test->arguments)
        PUSH(arena, arguments,
             (Named){binding->name,
                     literal_view(arena, &binding->literal, parameter_type(plan, binding->name),
                                  binding->name)});
    Outcome expected = outcome_of(arena, plan, &arguments, &REFERENCE_CONFIGURATION, NULL);
    for (const Spreading *way = SPREADINGS; way < SPREADINGS + COUNT_OF(SPREADINGS); way++) {
        if (test->is_out_of_turn && way->run.forced & LK_SPECIALISE && !getenv("LOCKSTEP_THOROUGH"))
            continue;
        Outcome actual = spread_outcome(arena, plan, &arguments, way);
        bool is_refused = actual.status == LK_ERROR_UNAVAILABLE;
        if (!tally->is_first_rank) /* which alone prints */
            expected.printed = "";
        const char *fault = is_refused ? NULL : outcome_difference(arena, &expected, &actual, 0);
        tally->refused += is_refused;
        tally->compared += !is_refused;
        tally->faults += fault != NULL;
        tally->failed += actual.status != LK_OK && !is_refused;
        if (fault)
            fprintf(stderr, "%s:%d: %s%s, with %s:\n%s\n", test->place.source->name,
                    place_position(test->place).line, test->plan, test->shape, way->name, fault);
    }
}

static void check_file(Tally *tally, Source source) {
    Cases cases = cases_read(&tally->source_arena, &source);
    lk_program *plain = NULL; /* for the cases with no defines, which share its machine code */
    FOR_EACH (test, cases) {
        lk_program *program = plain && !test->defines.count ? plain : compile(tally, test);
        check_case(tally, program, test);
        if (test->defines.count)
            lk_program_free(program);
        else
            plain = program;
        arena_reset(&tally->arena);
    }
    lk_program_free(plain);
    arena_reset(&tally->source_arena);
}

static void check_all(void *context) {
    Tally *tally = context;
    Arena *arena = &tally->source_arena;
    char **word = tally->words;
    bool are_grids = word[0] && strcmp(word[0], "--grids") == 0;
    if (!word[0] || (!are_grids && strcmp(word[0], "--random") != 0) || !word[1] || !word[2]) {
        for (; *word; word++)
            check_file(tally, file_read(arena, *word));
        return;
    }
    uint64_t first = strtoull(word[1], NULL, 10), count = strtoull(word[2], NULL, 10);
    for (uint64_t seed = first; seed < first + count; seed++)
        check_file(tally, (Source){text_format(arena, "seed%" PRIu64 ".lk", seed),
                                   .text = are_grids ? random_grid_program(arena, seed)
                                                     : random_program(arena, seed, FLOATS_WILD)});
}

int main(int argc, char **argv) {
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Error error = {0};
    Tally tally = {test_engine(NULL),
                   {.error = &error},
                   {.error = &error},
                   argv + 1,
                   .is_first_rank = rank == 0};
    if (!tally.engine || error_try(&error, check_all, &tally)) {
        fprintf(stderr, "%s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (tally.is_first_rank)
        printf("%d compared, %d refused, %d failed\n", tally.compared, tally.refused, tally.failed);
    arena_free(&tally.arena);
    arena_free(&tally.source_arena);
    lk_engine_free(tally.engine);
    MPI_Finalize();
    return tally.faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
