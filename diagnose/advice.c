#include "diagnose/advice.h"

#include <math.h>

#include "base/numbers.h"
#include "diagnose/accesses.h"
#include "diagnose/direct_form.h"
#include "diagnose/forecast.h"
#include "diagnose/guess.h"
#include "diagnose/sweeps.h"
#include "diagnose/wording.h"
#include "ir/idioms/rewrite.h"

static const double NOTABLE_SHARE = 0.05; /* of the time */

/* The facts that the sentences are made from. */
typedef struct Case {
    Arena *arena;
    const Account *account;
    const Pattern *pattern;
    const char *kernel, *array, *index;
    double extent;     /* of the pattern's axis of the domain */
    double loop_reads; /* all that its loop makes */
    double own_reads;  /* those of its one array */
} Case;

/* A row that was unrolled and stored in planes is walked no more. Only loops that the user wrote
 * can be written another way. */
static const Pattern *slow_pattern(const Account *account) {
    if (!account->kernel || account->kernel->is_built_in || is_sweep(account))
        return NULL;
    FOR_EACH (pattern, account->analysis.patterns)
        if (account->largest && !pattern->is_product &&
            (pattern->kind != ROW_PER_LANE ||
             compiled_access(account, pattern->load).kind >= ACCESS_STRIDED))
            return pattern;
    return NULL;
}

static Case case_of(Arena *arena, const Account *account, const Pattern *pattern) {
    const Origins *origins = &account->analysis.origins;
    Case found = {
        arena,
        account,
        pattern,
        text_format(arena, "'%s' (%s)", account->name, say_place(arena, pattern->load->place)),
        pattern->load->array->name,
        account->kernel->index_name[pattern->axis],
        .extent = (double)most(account->largest->domain.high[pattern->axis], 1)};
    FOR_EACH (other, pattern->others)
        found.extent *= (double)most(account->largest->domain.high[other->axis], 1);
    FOR_EACH (node, origins->nodes) {
        if (!is_read(*node) || (pattern->loop && !is_inside(origins, *node, pattern->loop)))
            continue;
        found.loop_reads += times_run(account, *node);
        found.own_reads += (*node)->array == pattern->load->array ? times_run(account, *node) : 0;
    }
    return found;
}

static void advise_on_scan(const Case *found, Advice *advice) {
    Arena *arena = found->arena;
    const Pattern *pattern = found->pattern;
    const Work *work = &found->account->work;
    const Origins *origins = &found->account->analysis.origins;
    double repeated = 0, rounds = times_run(found->account, pattern->load) / found->extent;
    FOR_EACH_INSIDE (node, origins, pattern->loop)
        repeated += is_read(*node) ? fmax(times_run(found->account, *node) - rounds, 0) : 0;
    advice->direct_reads = advice->rewritten_reads = work->reads - repeated;
    advice->finding = text_format(
        arena, "%s scans '%s' once for each of %s, so it makes %s where one pass would make %s.",
        found->kernel, found->array, say_count(arena, found->extent, "bin"),
        say_count(arena, work->reads, "read"), say_number(arena, advice->direct_reads));
    advice->direct = direct_scatter(arena, &found->account->analysis, pattern);
    advice->rewrite = "one scatter pass";
}

static void advise_on_search(const Case *found, Advice *advice) {
    Arena *arena = found->arena;
    const Account *account = found->account;
    double length = (double)pattern_length(&account->analysis, account->largest, found->pattern);
    double probes = ratio_of(found->own_reads, account->work.cells);
    advice->direct_reads = length * account->work.cells / found->extent;
    advice->finding = text_format(
        arena,
        "%s searches '%s' for each of %s, with about %s a slot, so it makes %s where one pass "
        "over the data would make %s, in order.",
        found->kernel, found->array, say_count(arena, found->extent, "slot"),
        say_count(arena, round(probes), "probe"),
        say_count(arena, account->work.reads, found->pattern->halves ? "scattered read" : "read"),
        say_number(arena, advice->direct_reads));
    advice->direct = "kernel direct(data: f32[n]) -> (kept: list f32) over (i: n) {\n"
                     "    if wanted(data[i]) { emit data[i] to kept; }\n}";
    /* The slots of a block part where the range has narrowed to a few times their own. */
    double own = fmin(probes, 2 + log2(fmax(SEARCH_BLOCK * length / found->extent, 1)));
    advice->rewritten_reads =
        account->work.reads - account->work.cells * (probes - own) * (1 - 1.0 / SEARCH_BLOCK);
    advice->rewrite = "a search whose neighbouring slots share their first probes";
}

static void advise_on_prefix(const Case *found, Advice *advice) {
    Arena *arena = found->arena;
    const Work *work = &found->account->work;
    double shared = fmin(found->loop_reads, 2 * found->loop_reads / found->extent);
    advice->direct_reads = advice->rewritten_reads = work->reads - found->loop_reads + shared;
    advice->finding = text_format(
        arena,
        "%s goes through '%s' afresh for each of %s along %s, so it makes %s where a running "
        "total would make %s.",
        found->kernel, found->array, say_count(arena, found->extent, "cell"), found->index,
        say_count(arena, work->reads, "read"), say_number(arena, advice->direct_reads));
    advice->direct = text_format(arena, "let sums = scan(%s);    // in the plan", found->array);
    advice->rewrite = "one running total that the cells share";
}

static void advise_on_rows(const Case *found, Advice *advice) {
    Arena *arena = found->arena;
    bool is_block = found->pattern->load->array->rank == 1;
    advice->direct_reads = advice->rewritten_reads = found->account->work.reads;
    advice->finding = text_format(
        arena,
        "In %s each lane walks its own %s of '%s', so a vector's read touches %d places where a "
        "contiguous one touches one.",
        found->kernel, is_block ? "block" : "row", found->array, found->account->layout.lanes);
    advice->direct = is_block
                         ? text_format(arena, "%s[%s + k * cells]    // interleave the blocks",
                                       found->array, found->index)
                         : text_format(arena, "%s[k, %s]    // store it with the cell's index last",
                                       found->array, found->index);
    advice->rewrite = "contiguous loads that are transposed in registers";
}

static const char *outcome_of(const Case *found, const Advice *advice, bool rewrites_are_on) {
    const Rewrite *rewrite = found->account->kernel->rewrite;
    if (advice->rewrite)
        return text_format(
            found->arena, "On the CPU it is rewritten as %s (about %s), with the same bits.",
            advice->rewrite, say_count(found->arena, advice->rewritten_reads, "read"));
    return text_format(found->arena, "It runs as written: %s.",
                       !rewrites_are_on               ? "rewrites are switched off"
                       : rewrite && rewrite->obstacle ? rewrite->obstacle
                       : rewrite                      ? "it is too small for a rewrite to pay"
                                                      : "no rewrite fits its form");
}

Advice advise(Arena *arena, const Account *account, bool rewrites_are_on) {
    static void (*const advisers[PATTERN_KINDS])(const Case *, Advice *) = {
        advise_on_scan, advise_on_search, advise_on_prefix, advise_on_rows};
    Advice advice = {.pattern = slow_pattern(account)};
    if (!advice.pattern)
        return advice;
    Case found = case_of(arena, account, advice.pattern);
    advisers[advice.pattern->kind](&found, &advice);
    if (!(advice.pattern->kind == ROW_PER_LANE
              ? account->compiled && account->compiled->layout.row_reads
              : account->is_rewritten))
        advice.rewrite = NULL;
    double direct = advice.pattern->kind == ROW_PER_LANE
                        ? account->forecast.times.memory +
                              account->forecast.times.arithmetic / (advice.rewrite ? 2 : 8)
                        : seconds_for(account, PRICES.scatter * advice.direct_reads);
    advice.saved = seconds_of(account) * fmax(1 - ratio_of(direct, predicted_seconds(account)), 0);
    advice.outcome = outcome_of(&found, &advice, rewrites_are_on);
    return advice;
}

const Account *costliest_with_pattern(const PlanCosts *costs) {
    const Account *worst = NULL;
    FOR_EACH (account, costs->accounts)
        if (slow_pattern(*account) && (!worst || seconds_of(*account) > seconds_of(worst)))
            worst = *account;
    return worst && seconds_of(worst) >= NOTABLE_SHARE * total_seconds(costs) ? worst : NULL;
}
