#include "diagnose/comparison.h"

#include <math.h>

#include "diagnose/advice.h"
#include "diagnose/wording.h"

static double reads_of(const ComparedPlan *side) {
    double reads = 0;
    FOR_EACH (account, side->costs->accounts)
        reads += (*account)->measures.reads;
    return reads;
}

/* Such as "4 times as much" or "1/4 as much". */
static const char *say_factor(Arena *arena, double factor, const char *quality) {
    return factor > 0.98 && factor < 1.02 ? text_format(arena, "about as %s", quality)
           : factor >= 1 ? text_format(arena, "%s times as %s", say_number(arena, factor), quality)
                         : text_format(arena, "1/%s as %s", say_number(arena, 1 / factor), quality);
}

static void add_plan(Text *text, Json list, const ComparedPlan *side) {
    Arena *arena = text->arena;
    double reads = reads_of(side), nanoseconds = 1e9 * ratio_of(side->seconds, reads);
    Json json = json_object(list, NULL);
    json_string(json, "name", side->plan);
    json_number(json, "run_ms", 1e3 * side->seconds);
    json_number(json, "reads", reads);
    json_number(json, "ns_per_read", reads > 0 ? nanoseconds : NAN);
    json_number(json, "predicted_ms", 1e3 * total_work(side->costs).seconds);
    text_add(text, "%-24s %10s %10s %11s ns\n", side->plan, say_seconds(arena, side->seconds),
             say_amount(arena, reads, ""), say_number(arena, nanoseconds));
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

const char *write_comparison(const ComparedPlan *compared, Agreement agreement, Json json) {
    Arena *arena = json.arena;
    bool second_is_slower = compared[1].seconds >= compared[0].seconds;
    const ComparedPlan *slower = &compared[second_is_slower],
                       *faster = &compared[!second_is_slower];
    double times = ratio_of(slower->seconds, faster->seconds);
    double reads = ratio_of(reads_of(slower), reads_of(faster));
    const char *finding =
        text_format(arena, "'%s' takes %s as '%s'%s.", slower->plan,
                    say_factor(arena, times, "long"), faster->plan,
                    reads > 0 ? text_format(arena, ": it makes %s reads, and each read costs %s",
                                            say_factor(arena, reads, "many"),
                                            say_factor(arena, times / reads, "much"))
                              : "");
    json_string(json, "finding", finding);
    json_string(json, "slower", slower->plan);
    json_number(json, "time_ratio", times);
    json_number(json, "read_ratio", reads > 0 ? reads : NAN);
    json_number(json, "read_cost_ratio", reads > 0 ? times / reads : NAN);
    json_flag(json, "agree", true);
    json_flag(json, "same_bits", agreement.has_same_bits);
    json_number(json, "largest_difference", agreement.difference);

    Text text = {.arena = arena};
    add_paragraph(&text, 0, finding);
    text_add(&text, "\n%-24s %10s %10s %14s\n", "plan", "time", "reads", "time a read");
    Json plans = json_array(json, "plans");
    for (int i = 0; i < 2; i++)
        add_plan(&text, plans, &compared[i]);
    text_add(&text, "\nThey agree on %s, ", say_count(arena, agreement.results, "result"));
    if (agreement.has_same_bits)
        text_add(&text, "bit for bit.\n");
    else if (agreement.difference > 0)
        text_add(&text, "to one part in %s.\n", say_number(arena, 1 / agreement.difference));
    else
        text_add(&text, "in value.\n");
    add_pattern(&text, slower);
    add_pattern(&text, faster);
    return text_string(&text);
}
