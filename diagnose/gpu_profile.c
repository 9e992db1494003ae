#include "diagnose/gpu_profile.h"

#include <stdlib.h>

#include "diagnose/costs.h"
#include "diagnose/wording.h"

static const char ROW[] = "%-22s %9s %9s %6s %9s %10s\n";
static const char METHOD[] =
    "To be timed by timestamp queries, each step had a compute pass of its own, with no time tiles "
    "and no convergence tests on the GPU.";

static GpuTime *time_of(GpuProfile *profile, const Step *step) {
    FOR_EACH (time, profile->times)
        if (time->name == step_name(step))
            return time;
    Place place = step->binding ? step->binding->kernel->place : step->place;
    PUSH(profile->arena, profile->times, (GpuTime){step_name(step), .place = place});
    return &profile->times.items[profile->times.count - 1];
}

void gpu_profile_add(void *profile, const Step *step, double seconds) {
    GpuTime *time = time_of(profile, step);
    time->calls++;
    time->seconds += seconds;
    if (step->binding) {
        time->cells += (double)step->binding->cells;
        for (int i = 0; i < step->count; i++)
            time->bytes += (double)value_bytes(step->values[i]);
    } else {
        const Value *moved = step->values[step->kind == STEP_SET_SLICE ? 1 : step->count - 1];
        time->cells += (double)value_elements(moved);
        time->bytes += (double)value_bytes(moved) * (step->input_count ? 2 : 1);
    }
}

static int by_falling_time(const void *a, const void *b) {
    double first = ((const GpuTime *)a)->seconds, second = ((const GpuTime *)b)->seconds;
    return (first < second) - (first > second);
}

static void add_kernel(Text *text, Json list, const GpuTime *time, double total) {
    Arena *arena = text->arena;
    double share = ratio_of(time->seconds, total);
    double cells = ratio_of(time->cells, time->seconds),
           bytes = ratio_of(time->bytes, time->seconds);
    text_add(text, ROW, time->name, say_number(arena, time->calls),
             say_seconds(arena, time->seconds), say_percent(arena, share),
             say_amount(arena, cells, ""), say_amount(arena, bytes, "B"));
    Json json = json_object(list, NULL);
    json_string(json, "name", time->name);
    json_number(json, "line", line_of(time->place));
    json_number(json, "calls", time->calls);
    json_number(json, "cells", time->cells);
    json_number(json, "time_ms", 1e3 * time->seconds);
    json_number(json, "share", share);
    json_number(json, "cells_per_second", cells);
    json_number(json, "bytes_per_second", bytes);
}

static const char *main_finding(const GpuProfile *profile, double total) {
    Arena *arena = profile->arena;
    const GpuTime *slowest = profile->times.items;
    if (profile->times.count == 0)
        return "The plan ran no kernel.";
    return text_format(arena, "'%s' takes %s of the kernels' %s on %s.", slowest->name,
                       say_percent(arena, ratio_of(slowest->seconds, total)),
                       say_seconds(arena, total), profile->report.device);
}

const char *write_gpu_profile(GpuProfile *profile, Json json) {
    Arena *arena = profile->arena;
    double total = 0;
    FOR_EACH (time, profile->times)
        total += time->seconds;
    if (profile->times.count)
        qsort(profile->times.items, (size_t)profile->times.count, sizeof(GpuTime), by_falling_time);

    Text text = {.arena = arena};
    const char *finding = main_finding(profile, total);
    add_paragraph(&text, 0, finding);
    json_string(json, "plan", profile->plan);
    json_string(json, "finding", finding);
    json_string(json, "device", profile->report.device);
    json_string(json, "method", METHOD);
    json_number(json, "run_ms", profile->report.run_ms);
    json_number(json, "kernels_ms", 1e3 * total);
    json_number(json, "executions", profile->executions);

    text_add(&text, "\n");
    text_add(&text, ROW, "kernel", "calls", "time", "share", "cells/s", "bytes/s");
    Json kernels = json_array(json, "kernels");
    FOR_EACH (time, profile->times)
        add_kernel(&text, kernels, time, total);
    text_add(&text, "\n");
    add_paragraph(&text, 0,
                  text_format(arena,
                              "%s A plain run takes %s, transfers included, as the median of %s:",
                              METHOD, say_seconds(arena, profile->report.run_ms / 1e3),
                              say_count(arena, profile->executions, "run")));
    add_indented(&text, 2, profile->report.schedule);
    return text_string(&text);
}
