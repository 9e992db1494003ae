#include "diagnose/profile.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/accesses.h"
#include "diagnose/advice.h"
#include "diagnose/sweeps.h"
#include "diagnose/wording.h"
#include "diagnose/writes.h"

enum { MOST_ROWS = 12 }; /* of a table in the text */

static int by_falling_time(const void *a, const void *b) {
    double first = (*(const Account *const *)a)->measures.seconds;
    double second = (*(const Account *const *)b)->measures.seconds;
    return (first < second) - (first > second);
}

static double share_of(const Profile *profile, double seconds) {
    return ratio_of(1e3 * seconds, profile->report.run_ms);
}

/* The instrumented build is of the kernel as written, so the next two allow for the passes. */
static double occupancy_of(const Account *account) {
    double counted =
        ratio_of(account->measures.lanes_active, account->measures.vectors * account->layout.lanes);
    const Compiled *compiled = account->compiled;
    if (!compiled || !account->largest || compiled->binding->kernel == account->kernel)
        return counted;
    return fmin(counted / filled_share(&account->layout, account->largest), 1) *
           filled_share(&compiled->layout, compiled->binding);
}

/* NAN if no gather is left. */
static double lines_per_gather(Arena *arena, const Account *account) {
    AccessNotes notes = accesses_of(arena, account);
    FOR_EACH (note, notes)
        if (note->kind >= ACCESS_STRIDED && account->measures.gathers > 0 &&
            account->layout.lanes > 1)
            return account->measures.lines / account->measures.gathers;
    return NAN;
}

/* What most holds a kernel back, to follow its share of the time. Sets `told` if that is one of the
 * plan's bottlenecks. */
static const char *diagnosis(Arena *arena, const Profile *profile, const Account *account,
                             const Bottleneck **told) {
    const Measures *measures = &account->measures;
    Ceiling ceiling = nearest_ceiling(&profile->ceilings, &profile->costs->processor, account);
    Advice advice = advise(arena, account, profile->rewrites_are_on);
    if (advice.pattern && !advice.rewrite)
        return text_format(arena, ": it is a %s, which `lockstep explain` shows how to avoid.",
                           pattern_name(advice.pattern->kind));
    FOR_EACH (bottleneck, profile->bottlenecks) {
        if (bottleneck->account != account)
            continue;
        *told = bottleneck;
        return text_format(arena, ". At %s it %s.", say_place(arena, bottleneck->place),
                           bottleneck->words);
    }
    if (measures->waiting > 0.4 * measures->seconds)
        return text_format(
            arena,
            ": threads wait for %s of that, as its calls are too small or too uneven to share.",
            say_percent(arena, measures->waiting / measures->seconds));
    if (ceiling.share < 0.5 && account->kernel && occupancy_of(account) < 0.6)
        return text_format(arena, ": only %s of its lanes are active.",
                           say_percent(arena, occupancy_of(account)));
    return text_format(arena, ": it reaches %s of this machine's %s ceiling.",
                       say_percent(arena, ceiling.share), ceiling.limit);
}

static const char *main_finding(Arena *arena, const Profile *profile, const Account *slowest,
                                double between, const Bottleneck **told) {
    const char *total = say_seconds(arena, profile->report.run_ms / 1e3);
    if (!slowest || between > slowest->measures.seconds)
        return text_format(arena,
                           "%s of the %s goes between passes, to scheduling and the "
                           "plan's own code: the kernels have little to do.",
                           say_percent(arena, share_of(profile, between)), total);
    return text_format(arena, "'%s' takes %s of the %s%s", slowest->name,
                       say_percent(arena, share_of(profile, slowest->measures.seconds)), total,
                       diagnosis(arena, profile, slowest, told));
}

static void add_kernel_json(Json list, const Profile *profile, const Account *account) {
    const Measures *measures = &account->measures;
    Ceiling ceiling = nearest_ceiling(&profile->ceilings, &profile->costs->processor, account);
    Advice advice = advise(list.arena, account, profile->rewrites_are_on);
    Json json = json_object(list, NULL);
    json_string(json, "name", account->name);
    json_number(json, "line", line_of(account->place));
    json_number(json, "calls", (double)account->calls);
    json_number(json, "cells", source_cells(account));
    json_number(json, "time_ms", 1e3 * measures->seconds);
    json_number(json, "share", share_of(profile, measures->seconds));
    json_number(json, "waiting_ms", 1e3 * measures->waiting);
    json_number(json, "cells_per_second", ratio_of(source_cells(account), measures->seconds));
    json_number(json, "bytes_per_second", ratio_of(account->work.bytes, measures->seconds));
    json_number(json, "operations_per_second", ratio_of(measures->operations, measures->seconds));
    json_number(json, "ceiling_share", ceiling.share);
    json_string(json, "ceiling", ceiling.limit);
    json_number(json, "reads", measures->reads);
    json_number(json, "writes", measures->writes);
    json_number(json, "cache_misses", measures->misses);
    json_number(json, "read_amplification", ratio_of(measures->reads, account->work.elements));
    json_number(json, "lane_occupancy", account->kernel ? occupancy_of(account) : NAN);
    json_number(json, "lines_per_gather", lines_per_gather(list.arena, account));
    json_string(json, "pattern", advice.pattern ? pattern_name(advice.pattern->kind) : NULL);
    json_string(json, "rewrite", advice.rewrite);
}

static const char TIMES_ROW[] = "%-22s %9s %9s %6s %8s %9s %10s  %s\n";
static const char COUNTS_ROW[] = "%-22s %9s %9s %14s %13s %15s  %s\n";

static void add_times(Text *text, const Profile *profile, const Account *account) {
    Arena *arena = text->arena;
    double seconds = account->measures.seconds;
    Ceiling ceiling = nearest_ceiling(&profile->ceilings, &profile->costs->processor, account);
    text_add(text, TIMES_ROW, account->name, say_number(arena, (double)account->calls),
             say_seconds(arena, seconds), say_percent(arena, share_of(profile, seconds)),
             say_percent(arena, ratio_of(account->measures.waiting, seconds)),
             say_amount(arena, ratio_of(source_cells(account), seconds), ""),
             say_amount(arena, ratio_of(account->work.bytes, seconds), "B"),
             text_format(arena, "%s of %s", say_percent(arena, ceiling.share), ceiling.limit));
}

static void add_counts(Text *text, const Profile *profile, const Account *account) {
    Arena *arena = text->arena;
    const Measures *measures = &account->measures;
    Advice advice = advise(arena, account, profile->rewrites_are_on);
    double lines = lines_per_gather(arena, account);
    text_add(text, COUNTS_ROW, account->name, say_amount(arena, measures->reads, ""),
             say_amount(arena, measures->writes, ""),
             say_number(arena, ratio_of(measures->reads, account->work.elements)),
             say_percent(arena, occupancy_of(account)),
             isnan(lines) ? "-" : say_number(arena, lines),
             advice.pattern ? text_format(arena, "%s%s", pattern_name(advice.pattern->kind),
                                          advice.rewrite ? ", rewritten" : "")
                            : "-");
}

static void add_machine(Text *text, Json json, const Profile *profile) {
    static const char *const names[LEVEL_COUNT] = {"l2_bytes_per_second", "l3_bytes_per_second",
                                                   "memory_bytes_per_second"};
    Arena *arena = text->arena;
    const Ceilings *ceilings = &profile->ceilings;
    Json object = json_object(json, "ceilings");
    text_add(text, "\nThe median of %s, on %s with %d lanes.\nCeilings:",
             say_count(arena, profile->executions, "run"),
             say_count(arena, profile->costs->processor.threads, "thread"), profile->report.lanes);
    for (CacheLevel level = 0; level < LEVEL_COUNT; level++) {
        json_number(object, names[level], ceilings->bytes[level]);
        text_add(text, " %s %s,", level_name(level),
                 say_amount(arena, ceilings->bytes[level], "B/s"));
    }
    json_number(object, "operations_per_second", ceilings->operations);
    text_add(text, " arithmetic %s.\n", say_amount(arena, ceilings->operations, "op/s"));
}

const char *write_profile(const Profile *profile, Json json) {
    Arena *arena = json.arena;
    int count = profile->costs->accounts.count;
    const Account **accounts = NEW_ARRAY(arena, const Account *, count + 1);
    double between = profile->report.run_ms / 1e3;
    for (int i = 0; i < count; i++) {
        accounts[i] = profile->costs->accounts.items[i];
        between = fmax(between - accounts[i]->measures.seconds, 0);
    }
    qsort((void *)accounts, (size_t)count, sizeof *accounts, by_falling_time);

    Text text = {.arena = arena};
    const Bottleneck *told = NULL;
    const char *finding = main_finding(arena, profile, accounts[0], between, &told);
    add_paragraph(&text, 0, finding);
    json_string(json, "plan", profile->plan);
    json_string(json, "finding", finding);
    add_bottlenecks(&text, json, profile->bottlenecks, told);
    json_number(json, "run_ms", profile->report.run_ms);
    json_number(json, "between_passes_ms", 1e3 * between);
    json_number(json, "executions", profile->executions);
    json_number(json, "threads", profile->costs->processor.threads);
    json_number(json, "lanes", profile->report.lanes);
    Json kernels = json_array(json, "kernels");
    for (int i = 0; i < count; i++)
        add_kernel_json(kernels, profile, accounts[i]);

    text_add(&text, "\n");
    text_add(&text, TIMES_ROW, "kernel", "calls", "time", "share", "waiting", "cells/s", "bytes/s",
             "ceiling");
    for (int i = 0; i < count && i < MOST_ROWS; i++)
        add_times(&text, profile, accounts[i]);
    if (count > MOST_ROWS)
        text_add(&text, "and %d quicker ones, which --json lists\n", count - MOST_ROWS);
    text_add(&text, "%-32s %9s %6s\n\n", "between passes", say_seconds(arena, between),
             say_percent(arena, share_of(profile, between)));
    text_add(&text, COUNTS_ROW, "kernel", "reads", "writes", "amplification", "active lanes",
             "lines a gather", "pattern");
    for (int i = 0; i < count && i < MOST_ROWS; i++)
        if (accounts[i]->kernel)
            add_counts(&text, profile, accounts[i]);
    add_collectors(&text, json, profile->costs);
    add_machine(&text, json, profile);
    return text_string(&text);
}
