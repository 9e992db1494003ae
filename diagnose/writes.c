#include "diagnose/writes.h"

#include "diagnose/accesses.h"
#include "diagnose/wording.h"

static const char ROW[] = "%-30s %5s %9s %11s %13s %9s\n";

static void add_collector(Text *text, Json list, const Account *account, const Array *collector,
                          AccessNotes notes) {
    Arena *arena = text->arena;
    double merging = merging_of(account, collector);
    Json json = json_object(list, NULL);
    json_string(json, "kernel", account->name);
    json_string(json, "name", collector->name);
    json_number(json, "merging_ms", 1e3 * merging);
    Json lines = json_array(json, "lines");
    const char *name = text_format(arena, "%s of %s", collector->name, account->name);
    const char *time = say_seconds(arena, merging);
    FOR_EACH (note, notes) {
        if (note->array != collector || !note->writes)
            continue;
        Json line = json_object(lines, NULL);
        json_number(line, "line", line_of(note->place));
        json_number(line, "writes", note->count);
        json_number(line, "collisions", note->collisions);
        json_number(line, "cache_misses", note->misses);
        text_add(text, ROW, name, say_number(arena, line_of(note->place)),
                 say_amount(arena, note->count, ""),
                 say_percent(arena, ratio_of(note->collisions, note->count)),
                 say_percent(arena, ratio_of(note->misses, note->count)), time);
        name = time = "";
    }
}

void add_collectors(Text *text, Json json, const PlanCosts *costs) {
    Json list = json_array(json, "collectors");
    bool has_heading = false;
    FOR_EACH (each, costs->accounts) {
        const Account *account = *each;
        if (!account->kernel || !kernel_scatters(account->kernel) || kernel_sweeps(account->kernel))
            continue;
        if (!has_heading) {
            text_add(text, "\n");
            text_add(text, ROW, "collector", "line", "writes", "collisions", "cache misses",
                     "merging");
        }
        has_heading = true;
        AccessNotes notes = merge_by_line(text->arena, accesses_of(text->arena, account));
        FOR_EACH (port, account->kernel->results)
            if (port->array->kind == ARRAY_COLLECTOR && port->rank)
                add_collector(text, list, account, port->array, notes);
    }
}
