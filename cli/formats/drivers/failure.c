#include "cli/formats/drivers/failure.h"

#include <stdarg.h>
#include <stdio.h>

char failure[1024];

void failure_record(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
}
