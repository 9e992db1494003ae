#include "diagnose/comparison.h"

#include <math.h>

#include "diagnose/advice.h"
#include "diagnose/forecast.h"
#include "diagnose/wording.h"
#include "diagnose/writes.h"

static const char ROW[] = "%-24s %9s %8s %12s %8s %13s %11s %9s\n";

typedef struct Totals {
    double reads, writes, misses, collisions;
    double merging, missing; /* seconds; the second is by the model */
} Totals;

static Totals totals_of(const ComparedPlan *side) {
    Totals totals = {0};
    FOR_EACH (each, side->costs->accounts) {
        const Measures *measures = &(*each)->measures;
        totals.reads += measures->reads;
        totals.writes += measures->writes;
        totals.misses += measures->misses;
        totals.collisions += measures->collisions;
        totals.missing += seconds_for_misses(*each, measures->misses);
        for (int slot = 0; (*each)->kernel && slot < (*each)->kernel->slot_count; slot++)
            totals.merging += measures->merging[slot];
    }
    return totals;
}

/* Such as "4 times as much" or "1/4 as much". */
static const char *say_factor(Arena *arena, double factor, const char *quality) {
    return factor > 0.98 && factor < 1.02 ? text_format(arena, "about as %s", quality)
           : factor >= 1 ? text_format(arena, "%s times as %s", say_number(arena, factor), quality)
                         : text_format(arena, "1/%s as %s", say_number(arena, 1 / factor), quality);
}

static void add_plan(Text *text, Text *tables, Json list, const ComparedPlan *side) {
    Arena *arena = text->arena;
    Totals totals = totals_of(side);
    double nanoseconds = 1e9 * ratio_of(side->seconds, totals.reads);
    Json json = json_object(list, NULL);
    json_string(json, "name", side->plan);
    json_number(json, "run_ms", 1e3 * side->seconds);
    json_number(json, "reads", totals.reads);
    json_number(json, "ns_per_read", totals.reads > 0 ? nanoseconds : NAN);
    json_number(json, "writes", totals.writes);
    json_number(json, "cache_misses", totals.misses);
    json_number(json, "collisions", totals.collisions);
    json_number(json, "merging_ms", 1e3 * totals.merging);
    json_number(json, "predicted_ms", 1e3 * predicted_total(side->costs));
    text_add(text, ROW, side->label[0] == '\'' ? side->plan : side->label,
             say_seconds(arena, side->seconds), say_amount(arena, totals.reads, ""),
             text_format(arena, "%s ns", say_number(arena, nanoseconds)),
             say_amount(arena, totals.writes, ""), say_amount(arena, totals.misses, ""),
             say_amount(arena, totals.collisions, ""), say_seconds(arena, totals.merging));
    Text table = {.arena = arena};
    add_collectors(&table, json, side->costs);
    if (table.length)
        text_add(tables, "\nIn %s:%s", side->label, text_string(&table));
}

/* What else accounts for a good part of the gap, as a sentence with a space before it. */
static const char *other_cause(Arena *arena, const ComparedPlan *slower,
                               const ComparedPlan *faster) {
    Totals slow = totals_of(slower), fast = totals_of(faster);
    double least = fmax(slower->seconds - faster->seconds, 0.2 * slower->seconds) / 3;
    double merging = slow.merging - fast.merging, missing = slow.missing - fast.missing;
    if (missing > fmax(merging, least))
        return text_format(
            arena, " It misses the cache %s times where the data chooses the place, against %s.",
            say_number(arena, slow.misses), say_number(arena, fast.misses));
    if (merging > least)
        return text_format(arena, " It spends %s on clearing and merging collectors, against %s.",
                           say_seconds(arena, slow.merging), say_seconds(arena, fast.merging));
    if (slow.writes > 1.5 * fast.writes && slow.writes - fast.writes > slow.reads - fast.reads &&
        fast.writes > 0)
        return text_format(arena, " It makes %s writes.",
                           say_factor(arena, slow.writes / fast.writes, "many"));
    return "";
}

static void add_agreement(Text *text, Agreement agreement, const char *difference) {
    Arena *arena = text->arena;
    text_add(text, "\n");
    if (difference) {
        add_paragraph(text, 0, text_format(arena, "Their results differ: %s.", difference));
        return;
    }
    text_add(text, "They agree on %s, ", say_count(arena, agreement.results, "result"));
    if (agreement.has_same_bits)
        text_add(text, "bit for bit.\n");
    else if (agreement.difference > 0)
        text_add(text, "to one part in %s.\n", say_number(arena, 1 / agreement.difference));
    else
        text_add(text, "in value.\n");
}

static void add_pattern(Text *text, const ComparedPlan *side) {
    const Account *account = costliest_with_pattern(side->costs);
    if (!account)
        return;
    Advice advice = advise(text->arena, account, side->rewrites_are_on);
    text_add(text, "\n");
    add_paragraph(text, 0,
                  text_format(text->arena, "%s %s%s", advice.finding, advice.outcome,
                              advice.rewrite ? " --no-rewrites times it as written." : ""));
}

const char *write_comparison(const ComparedPlan *compared, Agreement agreement,
                             const char *difference, Json json) {
    Arena *arena = json.arena;
    bool second_is_slower = compared[1].seconds >= compared[0].seconds;
    const ComparedPlan *slower = &compared[second_is_slower],
                       *faster = &compared[!second_is_slower];
    double times = ratio_of(slower->seconds, faster->seconds);
    double reads = ratio_of(totals_of(slower).reads, totals_of(faster).reads);
    const char *finding =
        text_format(arena, "%s takes %s as %s%s.%s", slower->label,
                    say_factor(arena, times, "long"), faster->label,
                    reads > 0 ? text_format(arena, ": it makes %s reads, and each read costs %s",
                                            say_factor(arena, reads, "many"),
                                            say_factor(arena, times / reads, "much"))
                              : "",
                    other_cause(arena, slower, faster));
    json_string(json, "finding", finding);
    json_string(json, "slower", slower->plan);
    json_number(json, "slower_run", second_is_slower);
    json_number(json, "time_ratio", times);
    json_number(json, "read_ratio", reads > 0 ? reads : NAN);
    json_number(json, "read_cost_ratio", reads > 0 ? times / reads : NAN);
    json_flag(json, "agree", !difference);
    json_flag(json, "same_bits", !difference && agreement.has_same_bits);
    json_number(json, "largest_difference", difference ? NAN : agreement.difference);

    Text text = {.arena = arena}, tables = {.arena = arena};
    add_paragraph(&text, 0, finding);
    text_add(&text, "\n");
    text_add(&text, ROW, "plan", "time", "reads", "time a read", "writes", "cache misses",
             "collisions", "merging");
    Json plans = json_array(json, "plans");
    for (int i = 0; i < 2; i++)
        add_plan(&text, &tables, plans, &compared[i]);
    text_add(&text, "%s", text_string(&tables));
    add_agreement(&text, agreement, difference);
    add_pattern(&text, slower);
    add_pattern(&text, faster);
    return text_string(&text);
}
