#include "simd/layout.h"

#include <math.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "simd/colours.h"
#include "simd/copies.h"
#include "simd/counters.h"
#include "simd/differences.h"
#include "simd/planes.h"
#include "simd/regions.h"
#include "simd/single.h"
#include "simd/survey.h"

enum {
    LARGEST_WITH_INTERIOR = 4000, /* nodes; beyond this a second version costs more than it saves */
    LARGEST_GROUP = 1600,         /* nodes times vectors */
    LARGEST_WITH_ENDS = 1200,     /* nodes */
    LONGEST_WHOLE_ROW = 8,        /* vectors */
    WIDEST_DESCENT = 8,           /* vectors that go down the rows side by side */
    MULTIPLIED_OPERATIONS = 8,    /* of a division by a reciprocal, with its check */
    LIGHT_COST = 160,             /* vector instructions */
};

static const double REUSE_SHARE = 0.92;  /* of the cycles without it, below which it is taken */
static const double PAIRED_SHARE = 0.72; /* likewise */

static bool may_group_rows(const Survey *found, VectorUnit unit) {
    return unit.row_groups && found->lanes->kernel->rank > 1 && !found->needs_single_rows &&
           !found->emits_to_array && !found->has_locals;
}

/* Up to `across` vectors, such that groups leave little over of a row whose length is known. */
static int fit_across(const Function *kernel, VectorUnit unit, int across) {
    const Node *width = kernel->domain[kernel->rank - 1];
    int64_t vectors = width->op == OP_CONSTANT ? width->constant.whole / (unit.bytes / 4) : 0;
    while (width->op == OP_CONSTANT && across > 1 &&
           (!vectors || 12 * (vectors % across) > vectors))
        across--;
    return across;
}

static VectorGroup choose_group(const Survey *found, VectorUnit unit) {
    const Function *kernel = found->lanes->kernel;
    bool roomy = unit.registers >= 32;
    int room = (int)clamped(LARGEST_GROUP / most(found->size, 1), 1, MAX_VECTORS);
    bool rows_allowed = may_group_rows(found, unit);

    if (rows_allowed && found->shares_in_loop && !found->diverges && found->carried <= 2 &&
        room == MAX_VECTORS)
        return (VectorGroup){4, found->carried == 1 && found->cost < 8 * found->rounds
                                    ? fit_across(kernel, unit, 2 + roomy)
                                    : 1};
    /* Memory gives several rows at once sooner than one, and they share their bins. */
    if (rows_allowed && found->sums_columns && !found->has_loop && room >= MOST_GROUP_ROWS)
        return (VectorGroup){MOST_GROUP_ROWS, 1};
    /* Rows share the work of finding the columns, and all of a read from a table. */
    if (rows_allowed && room >= 2 && !found->has_loop &&
        2 * found->gathers_along_rows > found->gathers)
        return (VectorGroup){2, 1};
    /* Memory gives a few lines of a row little sooner than it gives many. */
    if (found->walks_column && found->carried <= 2 && found->size < 24 && !found->must_keep_order &&
        !found->has_locals && !found->diverges && !found->gathers && !found->has_routine)
        return (VectorGroup){1, COLUMN_VECTORS};
    /* A dependent chain leaves the core waiting unless it has other vectors to work on. */
    if (found->has_loop || found->has_routine || found->longest_chain > 40) {
        int across =
            found->carried * 4 <= unit.registers && !found->has_locals && found->size < 60 ? 4 : 2;
        return (VectorGroup){1, room >= across ? across : room >= 2 ? 2 : 1};
    }
    /* Each row of a group is a stream of its own in every plane, and prefetchers follow only so
     * many. */
    if (kernel->rank > 2 && found->loads.count > 4 &&
        (found->loads.count > 200 || 2 * shared_loads(found) < found->loads.count))
        return (VectorGroup){rows_allowed && room >= 2 && found->loads.count <= 12 ? 2 : 1, 1};
    if (rows_allowed && found->loads.count <= 200 && room >= 2 &&
        INT64_C(6) * shared_loads(found) >= most(found->loads.count, 1))
        return (VectorGroup){room >= 4 && found->loads.count <= (roomy ? 32 : 10) ? 4 : 2, 1};
    return (VectorGroup){1, found->gathers || room < 4 ? 1 : found->cost <= 12 ? 4 : 2};
}

/* A float sum has its SUM_LANES partial sums even if the kernel never emits to it. */
static bool has_ordered_collector(const Function *kernel) {
    FOR_EACH (result, kernel->results)
        if (result->array->kind == ARRAY_COLLECTOR && collector_is_ordered(result->array))
            return true;
    return false;
}

static void choose_width(Layout *layout, const Survey *main, VectorUnit unit) {
    const int *count = main->by_size;
    bool may_narrow = (count[1] || count[2]) && !main->must_keep_order &&
                      !has_ordered_collector(layout->general.kernel);
    int words = count[4] + count[2];
    layout->lane_bytes = count[8] > words                                              ? 8
                         : !may_narrow                                                 ? 4
                         : !words                                                      ? 1
                         : 4 * (count[4] + 2 * count[8]) <= count[2] && !main->gathers ? 2
                                                                                       : 4;
    /* The math routines have no form for two f32s. */
    layout->lanes =
        unit.forced_lanes ? unit.forced_lanes : (int)most(4, unit.bytes / layout->lane_bytes);
}

/* ---- Work that is taken off the divider ---- */

/* The cycles of an operation on a vector. */
typedef struct DividerPrices {
    double division, root;
    double multiplied, estimated, iterated; /* see jit/reciprocals.c, quotients.c and roots.c */
} DividerPrices;

static DividerPrices divider_prices(VectorUnit unit, bool is_wide) {
    if (!unit.has_slow_divider)
        return is_wide ? (DividerPrices){10, 17, .multiplied = 4}
                       : (DividerPrices){6, 10, .multiplied = 4};
    return is_wide ? (DividerPrices){16, 24, 3, .estimated = 16}
                   : (DividerPrices){11, 17, 3, 14, 5.5};
}

/* The share of `count` operations that leaves the divider and the other units to finish together.
 */
static double share_to_move(const Survey *main, DividerPrices prices, double count,
                            double on_divider, double elsewhere) {
    double divider = prices.division * main->divisions + prices.root * main->roots;
    double others =
        0.55 * main->operations + 1.5 * (main->divisions + main->roots) + 0.25 * main->loads.count;
    return count && elsewhere && divider > 1.25 * others
               ? fmin((divider - others) / (on_divider + elsewhere) / count, 1)
               : 0;
}

static void relieve_divider(Layout *layout, Survey main, VectorUnit unit) {
    const Function *kernel = layout->general.kernel;
    DividerPrices prices = divider_prices(unit, layout->lane_bytes == 8);
    /* Without AVX-512's masks, the check takes as long as the divider. */
    double count = unit.bytes == CACHE_LINE ? fmin(main.by_invariants, main.divisions) : 0;
    layout->multiplied_share =
        share_to_move(&main, prices, count, prices.division, prices.multiplied);
    main.divisions -= layout->multiplied_share * count;
    main.operations += layout->multiplied_share * count * MULTIPLIED_OPERATIONS;
    /* A group that is in doubt is run again, so it must have done nothing but compute. */
    if (kernel->math == LK_MATH_FAST && layout->is_total && !main.has_loop &&
        !kernel_collects(kernel) && !kernel->stores_early && !layout->has_whole_rows)
        layout->estimated_share =
            share_to_move(&main, prices, main.divisions, prices.division, prices.estimated);
    if (layout->reuse) /* which needs the registers */
        return;
    if (layout->estimated_share)
        layout->group.rows = (int)least(layout->group.rows, 2);
    else
        layout->iterated_share =
            share_to_move(&main, prices, main.roots, prices.root, prices.iterated);
}

/* ---- Reuse between cells ---- */

/* Of one vector, on a core whose divider and other units do not quite overlap. */
static double cycles_with(const Survey *found, const Reuse *reuse) {
    double divider =
        12 * (found->divisions - reuse->divisions + 1.5 * (found->roots - reuse->roots));
    double others = 0.5 * (found->operations - reuse->operations) + 0.5 * found->loads.count + 2;
    return hypot(divider, others);
}

/* Takes this form of the interior, in the group that suits it, if that beats `*best` cycles. */
static const Term *try_reuse(Layout *layout, Lanes interior, const Survey *main, VectorUnit unit,
                             double *best) {
    Survey found = survey_version(main->arena, &interior);
    const Term *terms = find_terms(main->arena, &interior);
    VectorGroup groups[] = {layout->group, {2, 1}, {4, 1}};
    for (int i = 0; i < (may_group_rows(main, unit) ? COUNT_OF(groups) : 1); i++) {
        if (i && groups[i].rows * found.size > LARGEST_GROUP * unit.registers / 32)
            break;
        const Reuse *reuse = plan_reuse(main->arena, &interior, terms, groups[i], layout->lanes);
        double cycles = cycles_with(&found, reuse);
        if (cycles > REUSE_SHARE * *best)
            continue;
        *best = cycles;
        layout->interior = interior;
        layout->group = groups[i];
        layout->reuse = reuse;
    }
    return terms;
}

/* Leaves `main` with the work that is left. */
static void choose_reuse(Layout *layout, Survey *main, VectorUnit unit) {
    if (!unit.row_groups || layout->lane_bytes < 4 || layout->walks || layout->row_reads ||
        main->has_loop || layout->has_whole_rows)
        return;
    Lanes written = layout->interior;
    double best = cycles_with(main, &(Reuse){0});
    if (main->divisions + main->roots >= 2) /* its order is better, even if nothing is reused */
        best /= REUSE_SHARE * REUSE_SHARE;
    const Term *terms = try_reuse(layout, written, main, unit, &best);
    const Function *other = with_unsigned_differences(main->arena, &written, terms);
    if (other)
        try_reuse(layout, find_lanes(main->arena, other), main, unit, &best);
    const Reuse *reuse = layout->reuse;
    if (!reuse)
        return;
    *main = survey_version(main->arena, &layout->interior);
    main->operations -= reuse->operations;
    main->divisions -= reuse->divisions;
    main->roots -= reuse->roots;
    main->cost -= reuse->operations + OP_INFO[OP_DIV].cost * (reuse->divisions + reuse->roots);
}

/* Leaves `main` with the cost of one row. */
static bool takes_paired_rows(Layout *layout, Survey *main, VectorUnit unit) {
    Arena *arena = main->arena;
    const Function *kernel = may_group_rows(main, unit) && !layout->has_whole_rows &&
                                     !main->has_loop && layout->lane_bytes >= 4
                                 ? with_paired_rows(arena, &layout->interior)
                                 : NULL;
    if (!kernel)
        return false;
    Lanes paired = find_lanes(arena, kernel);
    Survey both = survey_version(arena, &paired);
    if (both.needs_single_rows || both.cost > 2 * PAIRED_SHARE * main->cost)
        return false;
    layout->paired = paired;
    layout->group = (VectorGroup){2 * both.size <= LARGEST_GROUP ? MOST_GROUP_ROWS : 2, 1};
    main->cost = both.cost / 2;
    main->divisions /= 2;
    main->by_invariants /= 2;
    main->roots /= 2;
    return true;
}

/* ---- The layout ---- */

/* A row of a few vectors, whose length is known, needs no loop: its ends are in constant lanes. */
static bool takes_whole_rows(Arena *arena, Layout *layout, const Survey *general, VectorUnit unit) {
    const Function *kernel = layout->general.kernel;
    const Node *width = kernel->domain[kernel->rank - 1];
    if (kernel->rank == 1 || width->op != OP_CONSTANT || layout->row_reads || layout->walks)
        return false;
    int64_t across = ceiling_divide(width->constant.whole, layout->lanes);
    if (across < 1 || across > LONGEST_WHOLE_ROW ||
        (across > 1 && (across * general->size > LARGEST_GROUP || general->has_loop)))
        return false;
    layout->interior =
        find_lanes(arena, specialise_region(arena, kernel, REGION_ROW, layout->lanes));
    Survey row = survey_version(arena, &layout->interior);
    int rows = !unit.row_groups || row.needs_single_rows || general->must_keep_order ? 1
               : layout->is_light && !row.has_locals && row.loads.count <= 12        ? 4
                                                                              : layout->group.rows;
    while (rows * across > LONGEST_WHOLE_ROW)
        rows /= 2;
    layout->group = (VectorGroup){rows, (int)across};
    return true;
}

static void add_row_ends(Arena *arena, Layout *layout) {
    const Function *kernel = layout->general.kernel;
    Lanes *ends[] = {&layout->tail, &layout->head};
    bool has_head = !node_is_whole(layout->interior.kernel->valid_low[kernel->rank - 1], 0);
    layout->end_rows = layout->group.rows;
    for (int i = 0; i <= has_head; i++) {
        *ends[i] = find_lanes(
            arena, specialise_region(arena, kernel, i ? REGION_HEAD : REGION_TAIL, layout->lanes));
        layout->end_rows = survey_version(arena, ends[i]).needs_single_rows ? 1 : layout->end_rows;
    }
}

/* The general version takes several times as long over a light kernel's row. */
static void add_any_row(Arena *arena, Layout *layout) {
    if (!leaves_out_rows(layout->interior.kernel))
        return;
    Region region = layout->has_whole_rows ? REGION_ROW : REGION_INTERIOR;
    layout->any_row = find_lanes(
        arena, specialise_along_rows(arena, layout->general.kernel, region, layout->lanes));
}

static bool has_walk(const Layout *layout, WalkKind kind) {
    for (int id = 0; layout->walks && id < layout->interior.kernel->node_count; id++)
        if (layout->walks[id].kind == kind)
            return true;
    return false;
}

Layout choose_layout(Arena *arena, const Function *kernel, VectorUnit unit) {
    kernel = with_shared_counters(arena, in_memory_order(arena, kernel));
    Layout layout = {find_lanes(arena, kernel), 1, .group = {1, 1}};
    Survey general = survey_version(arena, &layout.general), main = general;
    layout.is_total =
        !general.trusts_data && !general.emits && !(general.may_fault && general.is_steered);
    int width = unit.forced_lanes ? unit.forced_lanes : unit.bytes / 4;
    const LoopLanes *loops = unit.transposes ? plan_loop_lanes(arena, kernel, width) : NULL;
    if (unit.transposes && suits_single_lane(&layout.general, loops))
        return (Layout){find_single_lane(arena, kernel),
                        1,
                        .lanes = 1,
                        .lane_bytes = 4,
                        .loops = loops,
                        .group = {1, 1},
                        .cost = 2 + general.cost / 4};
    if (general.size <= LARGEST_WITH_INTERIOR) {
        layout.interior = find_lanes(arena, specialise_region(arena, kernel, REGION_INTERIOR, 1));
        main = survey_version(arena, &layout.interior);
        /* The edges go in the same groups of rows. */
        main.must_keep_order = general.must_keep_order;
        main.emits_to_array = general.emits_to_array;
        layout.group = choose_group(&main, unit);
        layout.recurrences = find_recurrences(arena, &layout.interior);
        layout.walks = find_walks(arena, &layout.interior, unit.transposes);
        layout.row_reads =
            unit.transposes && !layout.walks ? find_row_reads(arena, &layout.interior) : NULL;
        /* Each lane is a stream of its own, and a core follows only a few. */
        if (layout.row_reads || has_walk(&layout, WALK_ALONG))
            layout.group.across = 1;
        else if (has_walk(&layout, WALK_DOWN)) /* memory gives long pieces of a row sooner */
            layout.group =
                (VectorGroup){1, (int)clamped(LARGEST_GROUP / main.size, 1, WIDEST_DESCENT)};
    }
    choose_width(&layout, &main, unit);
    layout.is_light = main.cost <= LIGHT_COST && !main.has_loop;
    layout.reads_columns = main.reads_columns;
    layout.has_whole_rows =
        layout.interior.kernel && takes_whole_rows(arena, &layout, &general, unit);
    layout.turns_reads = layout.interior.kernel && unit.transposes && main.has_turned_read &&
                         may_group_rows(&main, unit) && !main.has_loop && !layout.has_whole_rows &&
                         !layout.row_reads && MOST_IN_PIECE * main.size <= LARGEST_GROUP;
    if (layout.turns_reads)
        layout.group = (VectorGroup){MOST_IN_PIECE, 1};
    else if (layout.interior.kernel && !takes_paired_rows(&layout, &main, unit))
        choose_reuse(&layout, &main, unit);
    layout.cost = (2 + main.cost / 2) / layout.lanes;
    if (!layout.interior.kernel)
        return layout;
    /* Wide groups leave much of a row over, and one vector would go down its columns slowly. */
    if (main.has_loop && layout.group.across > WIDEST_DESCENT / 2)
        layout.general_across = layout.group.across / 2;
    relieve_divider(&layout, main, unit);
    layout.copied = layout.has_whole_rows ? NULL : find_copied(arena, layout.interior.kernel);
    if (layout.is_light && general.size <= LARGEST_WITH_ENDS && !layout.row_reads)
        add_any_row(arena, &layout);
    layout.has_single = layout.any_row.kernel ||
                        (layout.is_light &&
                         layout.group.rows * (layout.has_whole_rows ? 1 : layout.group.across) > 1);
    if (!layout.has_whole_rows && kernel->rank > 1 && !main.has_loop &&
        general.size <= LARGEST_WITH_ENDS)
        add_row_ends(arena, &layout);
    return layout;
}

void instrument_layout(Arena *arena, Layout *layout) {
    Origins origins = find_origins(arena, layout->general.kernel);
    layout->counted = arena_copy(arena, &origins, sizeof origins);
    layout->interior = layout->head = layout->tail = layout->any_row = layout->paired = (Lanes){0};
    layout->has_whole_rows = layout->turns_reads = false;
    layout->copied = NULL;
    layout->reuse = NULL;
    layout->loops = NULL;
    layout->row_reads = NULL;
    layout->walks = NULL;
    layout->recurrences = NULL;
    layout->group = (VectorGroup){1, 1};
    layout->general_across = 1;
}
