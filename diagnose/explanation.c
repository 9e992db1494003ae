#include "diagnose/explanation.h"

#include <inttypes.h>

#include "diagnose/accesses.h"
#include "diagnose/advice.h"
#include "diagnose/forecast.h"
#include "diagnose/sweeps.h"
#include "diagnose/wording.h"

enum { MOST_LINES_OF_ACCESSES = 8 }; /* in the text, for one kernel */

static const double WORTH_CHANGING = 1.2; /* a gain */

/* The kernel whose pattern the report starts with, or null. */
static const Account *leading_pattern(const PlanCosts *costs) {
    const Account *worst = costliest_with_pattern(costs);
    return worst == costliest_account(costs) ? worst : NULL;
}

/* The worst bottleneck, if it is the costliest kernel's or costs half as much as that; or null. */
static const Bottleneck *leading_bottleneck(const Explanation *explanation) {
    const Account *costliest = costliest_account(explanation->costs);
    const Bottleneck *worst =
        explanation->bottlenecks.count ? explanation->bottlenecks.items : NULL;
    return worst && !leading_pattern(explanation->costs) &&
                   (worst->account == costliest || 2 * worst->seconds >= seconds_of(costliest))
               ? worst
               : NULL;
}

static const char *main_finding(Arena *arena, const Explanation *explanation) {
    const Account *worst = costliest_account(explanation->costs);
    if (!worst)
        return text_format(arena, "'%s' calls no kernel with these arguments.", explanation->plan);
    if (leading_pattern(explanation->costs))
        return advise(arena, worst, explanation->rewrites_are_on).finding;
    if (leading_bottleneck(explanation))
        return bottleneck_sentence(arena, leading_bottleneck(explanation));
    const Times *times = &worst->forecast.times;
    const Work *work = &worst->work;
    double cells = source_cells(worst);
    return text_format(
        arena,
        "'%s' (%s) takes %s of the time, and most of that goes to %s. It has %s, %s and %s a cell.",
        worst->name, say_place(arena, worst->place),
        say_percent(arena, seconds_of(worst) / total_seconds(explanation->costs)),
        2 * (times->arithmetic + times->memory) < times->all ? "starting its calls"
        : times->arithmetic > times->memory                  ? "arithmetic"
                                                             : "moving its arrays",
        say_count(arena, ratio_of(work->operations, cells), "operation"),
        say_count(arena, ratio_of(work->reads, cells), "read"),
        say_count(arena, ratio_of(work->bytes, cells), "byte"));
}

/* ---- A kernel ---- */

static void add_access_json(Json list, const Account *account, const AccessNote *note) {
    Json json = json_object(list, NULL);
    json_string(json, "array", note->array->name);
    json_number(json, "line", line_of(note->place));
    json_number(json, "column", note->place.source ? place_position(note->place).column : 0);
    json_string(json, "access", note->writes ? "write" : "read");
    json_string(json, "class", access_name(note->kind));
    if (note->kind == ACCESS_STRIDED)
        json_number(json, "step", (double)note->step);
    json_flag(json, "in_registers", note->in_registers);
    json_number(json, "per_cell", ratio_of(note->count, source_cells(account)));
    json_flag(json, "estimated", note->by_data || account->is_estimate);
}

static const char *say_kind(Arena *arena, const Account *account, const AccessNote *note) {
    if (note->in_registers)
        return "in registers";
    if (follows_sweep(account, note))
        return "along the sweep";
    if (note->kind == ACCESS_STRIDED)
        return text_format(arena, "strided by %" PRId64, note->step);
    return note->kind == ACCESS_GATHER && note->writes ? "scatter" : access_name(note->kind);
}

static void add_access_lines(Text *text, const Account *account, AccessNotes notes) {
    Arena *arena = text->arena;
    AccessNotes lines = merge_by_line(arena, notes);
    int hidden = 0;
    FOR_EACH (note, lines) {
        if (note - lines.items >= MOST_LINES_OF_ACCESSES && note->kind < ACCESS_STRIDED) {
            hidden++;
            continue;
        }
        text_add(text, "  line %-4d %-6s %-14s %-17s %s%s a cell\n", line_of(note->place),
                 note->writes ? "writes" : "reads", note->array->name,
                 say_kind(arena, account, note),
                 note->by_data || account->is_estimate ? "about " : "",
                 say_number(arena, ratio_of(note->count, source_cells(account))));
    }
    if (hidden)
        text_add(text, "  and %s, all uniform or contiguous\n",
                 say_count(arena, hidden, "more line"));
}

static void add_advice_json(Json json, const Advice *advice, double total) {
    json_string(json, "pattern", advice->pattern ? pattern_name(advice->pattern->kind) : NULL);
    json_string(json, "rewrite", advice->rewrite);
    if (!advice->pattern)
        return;
    json_string(json, "finding", advice->finding);
    json_string(json, "outcome", advice->outcome);
    json_string(json, "direct_form", advice->direct);
    json_number(json, "direct_reads", advice->direct_reads);
    json_number(json, "predicted_gain", gain_of(total, advice->saved));
    if (advice->rewrite)
        json_number(json, "rewritten_reads", advice->rewritten_reads);
}

static void add_advice_text(Text *text, const Advice *advice, double total, int indent) {
    Arena *arena = text->arena;
    add_paragraph(text, indent,
                  text_format(arena, "The pattern is %s. %s", pattern_name(advice->pattern->kind),
                              advice->outcome));
    double gain = gain_of(total, advice->saved);
    add_paragraph(text, indent,
                  gain < WORTH_CHANGING
                      ? "The direct form is:"
                      : text_format(arena, "In this direct form, the plan would run %s:",
                                    say_gain(arena, gain)));
    add_indented(text, indent + 4, advice->direct);
}

static void add_heading(Text *text, const Account *account) {
    Arena *arena = text->arena;
    double calls = (double)account->calls, cells = source_cells(account);
    text_add(text, "\n%s (%s): ", account->name, say_place(arena, account->place));
    if (is_sweep(account))
        text_add(text, "%s, in %s\n  %s\n", say_count(arena, cells, "cell"),
                 say_count(arena, calls, "step"), describe_sweep(arena, account));
    else if (account->is_part_of_built_in)
        text_add(text, "%s of the built-in function\n", say_count(arena, calls, "step"));
    else
        text_add(text, "%s of %s\n", say_count(arena, calls, "call"),
                 say_count(arena, cells / calls, "cell"));
}

static void add_kernel(Text *text, Json kernels, const Explanation *explanation,
                       const Account *account) {
    Arena *arena = text->arena;
    const Work *work = &account->work;
    double cells = source_cells(account);
    Advice advice = advise(arena, account, explanation->rewrites_are_on);
    AccessNotes notes = accesses_of(arena, account);
    Json json = json_object(kernels, NULL);
    json_string(json, "name", account->name);
    json_number(json, "line", line_of(account->place));
    json_number(json, "calls", (double)account->calls);
    json_number(json, "cells", cells);
    json_number(json, "reads", work->reads);
    json_flag(json, "estimated", has_estimated_reads(account));
    json_number(json, "read_amplification", ratio_of(work->reads, work->elements));
    json_number(json, "operations_per_cell", ratio_of(work->operations, cells));
    json_number(json, "bytes_per_cell", ratio_of(work->bytes, cells));
    json_number(json, "predicted_ms", 1e3 * predicted_seconds(account));
    json_string(json, "sweep", is_sweep(account) ? describe_sweep(arena, account) : NULL);
    add_advice_json(json, &advice, total_seconds(explanation->costs));
    Json accesses = json_array(json, "accesses");
    FOR_EACH (note, notes)
        add_access_json(accesses, account, note);

    add_heading(text, account);
    if (account->is_part_of_built_in)
        return;
    text_add(text, "  %s and %s a cell; read amplification %s%s\n",
             say_count(arena, ratio_of(work->operations, cells), "operation"),
             say_count(arena, ratio_of(work->bytes, cells), "byte"),
             has_estimated_reads(account) ? "about " : "",
             say_number(arena, ratio_of(work->reads, work->elements)));
    if (account->compiled && account->compiled->layout.lanes == 1 && !is_sweep(account))
        text_add(text, "  It runs one cell at a time, %s.\n",
                 account->compiled->layout.loops ? "with vectors along its loops"
                                                 : "as its loops do not suit vectors");
    add_access_lines(text, account, notes);
    if (advice.pattern && account != leading_pattern(explanation->costs)) {
        add_paragraph(text, 2, advice.finding);
        add_advice_text(text, &advice, total_seconds(explanation->costs), 2);
    }
}

/* ---- The plan ---- */

static void add_unread(Text *text, Json list, const Account *account) {
    FOR_EACH (port, account->kernel->results) {
        /* A result that ends a batch cannot be seen to die, so a few calls may be missing. */
        if (10 * account->unread[port->array->slot] < 9 * account->calls)
            continue;
        Json json = json_object(list, NULL);
        json_string(json, "kernel", account->name);
        json_string(json, "result", port->name);
        text_add(text, "  Nobody reads '%s' of '%s'.\n", port->name, account->name);
    }
}

static void add_plan(Text *text, Json json, const Explanation *explanation) {
    Arena *arena = text->arena;
    const lk_report *report = &explanation->report;
    Work total = total_work(explanation->costs);
    double steps = 0;
    FOR_EACH (account, explanation->costs->accounts)
        steps += (double)(*account)->calls;
    json_number(json, "steps", steps);
    json_number(json, "buffers", explanation->buffers);
    json_number(json, "peak_bytes", (double)report->peak_bytes);
    json_number(json, "threads", report->threads);
    json_number(json, "lanes", report->lanes);
    json_number(json, "reads", total.reads);
    json_number(json, "predicted_ms", 1e3 * predicted_total(explanation->costs));
    json_string(json, "schedule", report->schedule);
    json_string(json, "caveat", explanation->caveat);

    text_add(text, "\nplan %s: %s, %s, %s at the peak\n", explanation->plan,
             say_count(arena, steps, "step"), say_count(arena, explanation->buffers, "buffer"),
             say_bytes(arena, (double)report->peak_bytes));
    text_add(text, "  It takes roughly %s, on %s.\n",
             say_seconds(arena, predicted_total(explanation->costs)),
             say_count(arena, report->threads, "thread"));
    add_indented(text, 2, *report->schedule ? report->schedule : "Nothing is fused or tiled.");
    Json unread = json_array(json, "unread_results");
    FOR_EACH (account, explanation->costs->accounts)
        if ((*account)->kernel && !(*account)->is_part_of_built_in)
            add_unread(text, unread, *account);
    if (explanation->caveat)
        add_paragraph(text, 2, explanation->caveat);
}

const char *write_explanation(const Explanation *explanation, Json json) {
    Text text = {.arena = json.arena};
    const char *finding = main_finding(json.arena, explanation);
    json_string(json, "plan", explanation->plan);
    json_string(json, "finding", finding);
    add_paragraph(&text, 0, finding);
    const Account *worst = leading_pattern(explanation->costs);
    if (worst) {
        Advice advice = advise(json.arena, worst, explanation->rewrites_are_on);
        text_add(&text, "\n");
        add_advice_text(&text, &advice, total_seconds(explanation->costs), 0);
    }
    add_bottlenecks(&text, json, explanation->bottlenecks, leading_bottleneck(explanation));
    add_plan(&text, json, explanation);
    Json kernels = json_array(json, "kernels");
    FOR_EACH (account, explanation->costs->accounts)
        if ((*account)->kernel)
            add_kernel(&text, kernels, explanation, *account);
    return text_string(&text);
}
