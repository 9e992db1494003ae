#include "tests/support/configurations.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    EVERY_OPTIMISATION = 2 * LK_SKEWING - 1,
    EVERY_PASS = LK_SPECIALISE | LK_UNROLL | LK_INVERT | LK_INLINE | LK_LAYOUT
};

const Configuration REFERENCE_CONFIGURATION = {.options = {.backend = LK_BACKEND_REFERENCE}};

/* WGSL lets sin and cos be 2^-11 out. */
static const double WEBGPU_TOLERANCE = 5e-4;

static const int WIDTHS[] = {4, 8, 16};

/* What a user gets, at the host's width: the first two interpret what is small. */
static const Configuration UNTUNED[] = {
    {.streamed = true}, {.spacing = SPACING_BLOCK}, {.compiles = true}};

/* A grain of one cell shares even the tiniest shape among threads. */
static const Configuration SCHEDULES[] = {
    {.options = {.threads = 1}, .fence = FENCE_AFTER},
    {.options = {.threads = 2, .grain = 1, .forced = LK_SPECULATION | LK_STREAMING_STORES},
     .fence = FENCE_BEFORE,
     .streamed = true},
    {.options = {.threads = 3, .grain = 1, .disabled = EVERY_OPTIMISATION}},
    {.options = {.threads = MOST_THREADS, .grain = 1}, .twice = true},
    {.options = {.threads = 1, .tile_depth = 8, .tile = {16, 7, 2, 2}}, .fence = FENCE_AFTER},
    {.options = {.threads = 3, .grain = 1, .tile_depth = 3, .tile = {5, 3, 4, 1}}, .twice = true},
    {.options =
         {.threads = 3, .grain = 1, .tile_depth = 12, .tile = {2, 1, 1, 1}, .forced = LK_SKEWING},
     .fence = FENCE_AFTER},
};

/* Passes make kernels of their own, and compiling those takes the time. So each set runs at one
 * width. */
static const Configuration FORCED_PASSES[] = {
    {.options = {.lanes = 16, .threads = 2, .grain = 1, .forced = EVERY_PASS},
     .fence = FENCE_AFTER},
    {.options = {.lanes = 16,
                 .threads = 3,
                 .grain = 1,
                 .tile_depth = 5,
                 .tile = {16, 3, 2, 2},
                 .forced = EVERY_OPTIMISATION & ~LK_SKEWING},
     .twice = true,
     .streamed = true},
    {.options = {.lanes = 16,
                 .threads = 2,
                 .grain = 1,
                 .tile = {3, 2, 2, 2},
                 .forced = EVERY_OPTIMISATION}},
    {.options = {.lanes = 4, .threads = 1, .forced = LK_INLINE | LK_INVERT | LK_LAYOUT},
     .fence = FENCE_BEFORE},
    {.options = {.lanes = 4,
                 .threads = 2,
                 .grain = 1,
                 .tile_depth = 7,
                 .tile = {24, 9, 5, 2},
                 .forced = LK_INVERT,
                 .disabled = LK_INLINE}},
    {.options = {.lanes = 4, .threads = 2, .grain = 1, .forced = LK_LAYOUT},
     .spacing = SPACING_FORTRAN},
};

/* At a width that is in use already, so that there is nothing more to compile. */
static const Configuration RESUMED = {
    .options = {.lanes = 16, .threads = 2, .grain = 1}, .streamed = true, .suspensions = 12};

/* Likewise. */
static const Configuration STRIDED[] = {
    {.options = {.lanes = 16, .threads = 2, .grain = 1}, .spacing = SPACING_DENSE},
    {.options = {.lanes = 16, .threads = 1}, .spacing = SPACING_BLOCK, .streamed = true},
    {.options = {.lanes = 16, .threads = 3, .grain = 1, .tile_depth = 3, .tile = {5, 3, 4, 1}},
     .spacing = SPACING_BLOCK},
    {.options = {.lanes = 16, .threads = 1}, .spacing = SPACING_BACKWARDS},
};

/* On a GPU, a grain of one cell gives every invocation a block of cells. */
static const Configuration WEBGPU_SCHEDULES[] = {
    {.twice = true},
    {.options = {.grain = 1, .disabled = LK_IN_PLACE, .forced = EVERY_PASS},
     .fence = FENCE_AFTER,
     .streamed = true},
    {.options = {.tile_depth = 4, .tile = {12, 10, 8}, .forced = LK_SPECULATION},
     .fence = FENCE_BEFORE},
    {.options = {.tile_depth = 3,
                 .tile = {12, 10, 8},
                 .forced = EVERY_PASS | LK_SKEWING | LK_SPECULATION},
     .streamed = true},
};

static Configuration adapted(Configuration schedule, int lanes, const lk_run_options *tiles) {
    schedule.options.lanes = lanes;
    if (schedule.options.tile_depth && tiles->tile_depth) {
        schedule.options.tile_depth = tiles->tile_depth;
        memcpy(schedule.options.tile, tiles->tile, sizeof tiles->tile);
    }
    return schedule;
}

Configurations cpu_configurations(Arena *arena, int turn, const lk_run_options *forced) {
    Configurations list = {0};
    int lanes = forced->lanes;
    int only = lanes || turn == EVERY_TURN ? lanes : WIDTHS[turn % COUNT_OF(WIDTHS)];
    for (int i = 0; !lanes && i < COUNT_OF(UNTUNED); i++)
        PUSH(arena, list, UNTUNED[i]);
    for (int width = 0; width < COUNT_OF(WIDTHS); width++)
        for (int i = 0; i < COUNT_OF(SCHEDULES); i++)
            if (!only || only == WIDTHS[width])
                PUSH(arena, list, adapted(SCHEDULES[i], WIDTHS[width], forced));
    for (int i = 0; i < COUNT_OF(FORCED_PASSES); i++)
        PUSH(arena, list,
             adapted(FORCED_PASSES[i], lanes ? lanes : FORCED_PASSES[i].options.lanes, forced));
    PUSH(arena, list, adapted(RESUMED, only ? only : RESUMED.options.lanes, forced));
    for (int i = 0; i < COUNT_OF(STRIDED); i++)
        PUSH(arena, list, adapted(STRIDED[i], only ? only : STRIDED[i].options.lanes, forced));
    return list;
}

Configurations webgpu_configurations(Arena *arena, int turn) {
    Configurations list = {0};
    for (int i = 0; i < COUNT_OF(WEBGPU_SCHEDULES); i++) {
        if (i > 0 && turn != EVERY_TURN && i != 1 + turn % (COUNT_OF(WEBGPU_SCHEDULES) - 1))
            continue;
        Configuration configuration = WEBGPU_SCHEDULES[i];
        configuration.options.backend = LK_BACKEND_WEBGPU;
        configuration.tolerance = WEBGPU_TOLERANCE;
        PUSH(arena, list, configuration);
    }
    return list;
}

Configurations large_configurations(Arena *arena) {
    static const lk_run_options OPTIONS[] = {{.threads = 2, .disabled = EVERY_OPTIMISATION},
                                             {.threads = 2},
                                             {.threads = 3, .forced = EVERY_PASS}};
    Configurations list = {0};
    for (int i = 0; i < COUNT_OF(OPTIONS); i++) {
        Configuration configuration = {OPTIONS[i], .compiles = true};
        configuration.options.timeout = 2;
        PUSH(arena, list, configuration);
    }
    return list;
}

Configurations interpreter_configurations(Arena *arena) {
    Configurations list = {0};
    PUSH(arena, list,
         (Configuration){REFERENCE_CONFIGURATION.options, .streamed = true,
                         .suspensions = RESUMED.suspensions});
    return list;
}

const char *configuration_text(Arena *arena, const Configuration *configuration) {
    const lk_run_options *options = &configuration->options;
    if (options->backend == LK_BACKEND_REFERENCE)
        return configuration->suspensions ? "reference, resumed" : "reference";
    Text text = {.arena = arena};
    if (options->backend == LK_BACKEND_WEBGPU)
        text_add(&text, "webgpu");
    else
        text_add(&text, "cpu, lanes %d, threads %d", options->lanes, options->threads);
    text_add(&text, ", grain %d", options->grain);
    if (options->tile_depth)
        text_add(&text, ", tile [%d, %d, %d, %d], depth %d", options->tile[0], options->tile[1],
                 options->tile[2], options->tile[3], options->tile_depth);
    if (options->forced)
        text_add(&text, ", forcing %#x", (unsigned)options->forced);
    text_add(&text, "%s%s%s", options->disabled ? ", no optimisations" : "",
             configuration->fence ? ", given outputs" : "",
             configuration->twice ? ", second execution" : "");
    text_add(&text, "%s", configuration->compiles ? ", compiled first" : "");
    if (configuration->spacing)
        text_add(&text, ", spacing %d", configuration->spacing);
    text_add(&text, "%s", configuration->suspensions ? ", resumed" : "");
    return text_string(&text);
}

static const char *const OPTIMISATIONS[] = {
    "time_tiling",      "fusion",  "in_place", "neighbour_waits", "row_groups",
    "streaming_stores", "padding", "rewrites", "inline",          "specialise",
    "unroll",           "invert",  "layout",   "speculation",     "skewing"};

const char *optimisation_name(unsigned set) {
    return OPTIMISATIONS[__builtin_ctz(set)];
}

unsigned optimisation_named(const char *name) {
    for (int i = 0; i < COUNT_OF(OPTIMISATIONS); i++)
        if (strcmp(name, OPTIMISATIONS[i]) == 0)
            return 1U << i;
    return 0;
}
