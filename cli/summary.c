/* What the command prints about a program or a finished run, as text or as JSON. */
#include "cli/summary.h"

#include <cJSON.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/formats/element.h"
#include "cli/memory.h"

typedef bool PortGetter(const lk_plan *plan, int index, lk_port *port);

static int compare_times(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double *times_new(int count) {
    return allocate((size_t)count * sizeof(double), "the times of --repeat", "");
}

double median(double *times, int count) {
    qsort(times, (size_t)count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

/* ---- Text ------------------------------------------------------------------------------------ */

static NumberText scalar_text(lk_type type, const void *scalar) {
    Encoding encoding = encoding_of(type), part = encoding_of_parts(encoding);
    NumberText real = element_text(element_decode(encoding, scalar), part), whole;
    if (encoding.kind != 'c')
        return real;
    NumberText imaginary = element_text(element_decode_imaginary(encoding, scalar), part);
    snprintf(whole.text, sizeof whole.text, "%.32s%s%.32sj", real.text,
             imaginary.text[0] == '-' ? "" : "+", imaginary.text);
    return whole;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void print_report(const Summary *summary) {
    const lk_report *report = &summary->report;
    printf("%s: %" PRIu64 " step%s in %.3f ms", lk_plan_name(summary->plan), report->steps,
           plural(report->steps), report->run_ms);
    if (summary->repeat > 1)
        printf(" (the median of %d runs)", summary->repeat);
    if (report->cells && report->run_ms > 0)
        printf(", %.3g Gcell/s", (double)report->cells / report->run_ms * 1e-6);
    printf("; compiled in %.1f ms\n", report->compile_ms);

    printf("  %s, %s", report->backend, report->executor);
    if (strcmp(report->backend, "cpu") == 0)
        printf(", %d thread%s of %d lanes", report->threads, plural((uint64_t)report->threads),
               report->lanes);
    if (report->device)
        printf(", on %s", report->device);
    puts(report->emulated_fma ? ", with fused multiply-adds emulated" : "");
    for (const Figure *figure = summary->figures; figure && figure->name; figure++)
        printf("%s%s %.0f%s", figure == summary->figures ? "  " : "", figure->name, figure->value,
               figure[1].name ? ", " : "\n");
    if (report->fallback_reason)
        printf("  fallback: %s\n", report->fallback_reason);
    for (const char *line = report->schedule; line && *line;) {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}

static bool print_results(const Summary *summary) {
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_result(summary->plan, i, &port); i++) {
        lk_view result;
        if (!summary->result(summary->context, port.name, &result))
            return false;
        if (result.rank == 0)
            printf("%s = %s\n", port.name, scalar_text(result.type, result.data).text);
        else
            printf("%s: %s%s\n", port.name, lk_type_name(result.type),
                   shape_text(result.rank, result.shape).text);
    }
    return true;
}

static void print_ports(const lk_plan *plan, PortGetter *port_at) {
    lk_port port = {.size = sizeof port};
    putchar('(');
    for (int i = 0; port_at(plan, i, &port); i++) {
        printf("%s%s: %s", i ? ", " : "", port.name, port.declared);
        if (port.default_value)
            printf(" = %s", scalar_text(port.type, port.default_value).text);
    }
    putchar(')');
}

static const char *kind_of(const lk_plan *plan) {
    return lk_plan_is_kernel(plan) ? "kernel" : "plan";
}

static void print_signature(const lk_plan *plan) {
    printf("%s %s", kind_of(plan), lk_plan_name(plan));
    print_ports(plan, lk_plan_parameter);
    fputs(" -> ", stdout);
    print_ports(plan, lk_plan_result);
    putchar('\n');
}

/* ---- JSON ------------------------------------------------------------------------------------ */

static void *allocate_json(size_t bytes) {
    return allocate(bytes, "the JSON report", "");
}

/* cJSON leaves out whatever it has no memory for, so its allocator records the fault. */
static cJSON *start_json(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate_json, free});
    return cJSON_CreateObject();
}

/* Prints the object, and frees it. */
static bool print_json(cJSON *object, const char *listing) {
    if (listing)
        cJSON_AddStringToObject(object, "listing", listing);
    char *text = cJSON_Print(object);
    bool printed = text && !fault_status();
    if (printed)
        puts(text);
    cJSON_free(text);
    cJSON_Delete(object);
    return printed;
}

/* Numbers are written here, since cJSON's own are doubles and would round an i64. A float is exact
 * as an f64, and one that JSON has no number for becomes a string. */
static cJSON *json_real(long double value, Encoding encoding) {
    NumberText shown = element_text(value, encoding.kind == 'f' ? encoding_of(LK_F64) : encoding);
    return isfinite(value) ? cJSON_CreateRaw(shown.text) : cJSON_CreateString(shown.text);
}

static cJSON *json_scalar(lk_type type, const void *scalar) {
    Encoding encoding = encoding_of(type), part = encoding_of_parts(encoding);
    cJSON *real = json_real(element_decode(encoding, scalar), part);
    if (encoding.kind != 'c')
        return real;
    cJSON *pair = cJSON_CreateArray();
    cJSON_AddItemToArray(pair, real);
    cJSON_AddItemToArray(pair, json_real(element_decode_imaginary(encoding, scalar), part));
    return pair;
}

static cJSON *json_array(const lk_view *array) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "type", lk_type_name(array->type));
    cJSON_AddRawToObject(object, "shape", shape_text(array->rank, array->shape).text);
    return object;
}

static void add_text(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_milliseconds(cJSON *object, const char *key, double milliseconds) {
    cJSON_AddNumberToObject(object, key, round(milliseconds * 1e6) / 1e6);
}

static cJSON *json_report(const Summary *summary) {
    const lk_report *report = &summary->report;
    cJSON *object = start_json();
    add_text(object, "plan", lk_plan_name(summary->plan));
    add_text(object, "backend", report->backend);
    add_text(object, "executor", report->executor);
    add_text(object, "fallback_reason", report->fallback_reason);
    add_text(object, "device", report->device);
    cJSON_AddNumberToObject(object, "threads", report->threads);
    cJSON_AddNumberToObject(object, "lanes", report->lanes);
    cJSON_AddBoolToObject(object, "emulated_fma", report->emulated_fma);
    add_milliseconds(object, "compile_ms", report->compile_ms);
    add_milliseconds(object, "run_ms", report->run_ms);
    cJSON_AddNumberToObject(object, "repeat", summary->repeat);
    cJSON_AddNumberToObject(object, "steps", (double)report->steps);
    cJSON_AddNumberToObject(object, "cells", (double)report->cells);
    cJSON_AddNumberToObject(object, "peak_bytes", (double)report->peak_bytes);
    for (const Figure *figure = summary->figures; figure && figure->name; figure++)
        cJSON_AddNumberToObject(object, figure->name, figure->value);
    add_text(object, "schedule", report->schedule ? report->schedule : "");
    return object;
}

static bool add_results(cJSON *results, const Summary *summary) {
    lk_port port = {.size = sizeof port};
    for (int i = 0; lk_plan_result(summary->plan, i, &port); i++) {
        lk_view result;
        if (!summary->result(summary->context, port.name, &result))
            return false;
        cJSON_AddItemToObject(results, port.name,
                              result.rank ? json_array(&result)
                                          : json_scalar(result.type, result.data));
    }
    return true;
}

static cJSON *json_ports(const lk_plan *plan, PortGetter *port_at) {
    cJSON *list = cJSON_CreateArray();
    lk_port port = {.size = sizeof port};
    for (int i = 0; port_at(plan, i, &port); i++) {
        cJSON *object = cJSON_CreateObject();
        add_text(object, "name", port.name);
        add_text(object, "type", lk_type_name(port.type));
        cJSON_AddNumberToObject(object, "rank", port.rank);
        if (port.default_value)
            cJSON_AddItemToObject(object, "default", json_scalar(port.type, port.default_value));
        cJSON_AddItemToArray(list, object);
    }
    return list;
}

static cJSON *json_signature(const lk_plan *plan) {
    cJSON *object = cJSON_CreateObject();
    add_text(object, "name", lk_plan_name(plan));
    add_text(object, "kind", kind_of(plan));
    cJSON_AddItemToObject(object, "parameters", json_ports(plan, lk_plan_parameter));
    cJSON_AddItemToObject(object, "results", json_ports(plan, lk_plan_result));
    return object;
}

/* ---- Either ---------------------------------------------------------------------------------- */

bool summary_print(const Summary *summary, bool json) {
    if (!json) {
        if (summary->listing)
            puts(summary->listing);
        print_report(summary);
        return print_results(summary);
    }
    cJSON *object = json_report(summary);
    if (add_results(cJSON_AddObjectToObject(object, "results"), summary))
        return print_json(object, summary->listing);
    cJSON_Delete(object);
    return false;
}

bool signatures_print(lk_program *program, const char *listing, bool json) {
    const lk_plan *plan = NULL;
    if (json) {
        cJSON *object = start_json(), *plans = cJSON_AddArrayToObject(object, "plans");
        for (int i = 0; (plan = lk_program_plan_at(program, i)); i++)
            cJSON_AddItemToArray(plans, json_signature(plan));
        return print_json(object, listing);
    }
    if (listing)
        fputs(listing, stdout);
    else
        for (int i = 0; (plan = lk_program_plan_at(program, i)); i++)
            print_signature(plan);
    return true;
}
