/* What passes between the module and its JavaScript, in bindings/wasm/engine.ts. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FOR_HOST(name) __attribute__((export_name(name)))
#define FROM_HOST(name) __attribute__((import_module("host"), import_name(name)))

FROM_HOST("milliseconds") double host_milliseconds(void);
FROM_HOST("threads") int host_threads(void);
/* Has a worker set its stack pointer, and call "runThread". It need not have started on return. */
FROM_HOST("startThread") void host_start_thread(void *thread, void *stack_top);

FROM_HOST("print") void host_print(const char *line);
FROM_HOST("fail") void host_fail(const char *status, const char *message, int line, int column);
FROM_HOST("result")
void host_result(int rank, const int64_t *shape, const void *data, size_t bytes);
FROM_HOST("report")
void host_report(const char *executor, const char *fallback_reason, const char *schedule,
                 int threads, double run_ms, double steps, double cells, double peak_bytes);
