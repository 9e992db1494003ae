#include "runtime/api.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "plan/backend.h"

static _Thread_local Error last_error;

const char *lk_version(void) {
    return LK_VERSION;
}

const char *lk_status_name(lk_status status) {
    static const char *const names[] = {"ok",           "wrong usage",    "compile error",
                                        "bad argument", "run error",      "out of memory",
                                        "cancelled",    "timed out",      "unavailable",
                                        "device error", "internal error", "checkpoint error"};
    return (unsigned)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *lk_last_error(void) {
    return last_error.message;
}

const char *lk_last_error_cause(int *line, int *column) {
    if (line)
        *line = last_error.line;
    if (column)
        *column = last_error.column;
    return last_error.cause;
}

void lk_last_error_details(lk_error *error) {
    const FaultValues *fault = &last_error.fault;
    lk_error own = {sizeof own,       last_error.status,     fault->kind,       last_error.cause,
                    last_error.file,  last_error.line,       last_error.column, fault->function,
                    fault->cell_rank, .array = fault->array, fault->rank,       fault->index_count};
    memcpy(own.cell, fault->cell, sizeof own.cell);
    memcpy(own.index, fault->index, sizeof own.index);
    memcpy(own.shape, fault->shape, sizeof own.shape);
    if (error)
        api_give_struct(error, &own, sizeof own);
}

const char *lk_type_name(lk_type type) {
    return (unsigned)type < TYPE_COUNT ? type_name(type) : "unknown type";
}

size_t lk_type_size(lk_type type) {
    return (unsigned)type < TYPE_COUNT ? (size_t)type_size(type) : 0;
}

void lk_text_free(char *text) {
    memory_free(text);
}

lk_status api_report(const Error *error) {
    last_error = *error;
    return error->status;
}

lk_status api_fail(lk_status status, const char *format, ...) {
    char cause[sizeof last_error.cause];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    return error_set(&last_error, status, NOWHERE, "%s", cause);
}

lk_status api_out_of_memory(void) {
    return error_set_out_of_memory(&last_error, (int64_t)memory_refused_bytes(), OWN_RECORDS);
}

lk_status lk_fail(lk_status status, const char *message) {
    return api_fail(status, "%s", message ? message : "");
}

lk_status api_take_struct(void *ours, size_t size, const void *theirs) {
    memset(ours, 0, size);
    if (!theirs)
        return LK_OK;
    size_t given = *(const size_t *)theirs;
    if (given < sizeof given)
        return api_fail(LK_ERROR_USAGE, "the options' 'size' must be set to their sizeof");
    memcpy(ours, theirs, given < size ? given : size);
    return LK_OK;
}

void api_give_struct(void *theirs, const void *ours, size_t size) {
    size_t room = *(size_t *)theirs;
    memcpy(theirs, ours, room < size ? room : size);
    *(size_t *)theirs = room;
}

lk_status api_check_view(const lk_view *view, const char *name, bool needs_data) {
    if ((unsigned)view->type >= TYPE_COUNT || (unsigned)view->rank > LK_MAX_RANK)
        return api_fail(LK_ERROR_USAGE, "the view for '%s' has no valid type or rank", name);
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] < 0 || view->shape[axis] > INT32_MAX)
            return api_fail(LK_ERROR_ARGUMENT,
                            "'%s' has the extent %" PRId64 ", but extents go from 0 to %d", name,
                            view->shape[axis], INT32_MAX);
    if (needs_data && !view->data && view_bytes(view))
        return api_fail(LK_ERROR_USAGE, "the view for '%s' has no data", name);
    if ((uintptr_t)view->data & (uintptr_t)(type_size(part_type(view->type)) - 1))
        return api_fail(LK_ERROR_ARGUMENT, "the data of '%s' is not aligned for %s", name,
                        type_name(view->type));
    return LK_OK;
}
