/* Why a driver's last call failed. */
#pragma once

#include <stdbool.h>

extern char failure[1024];

__attribute__((format(printf, 1, 2))) void failure_record(const char *format, ...);

/* The same, as an expression whose value is false. */
#define FAILURE(...) (failure_record(__VA_ARGS__), false)
