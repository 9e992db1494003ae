/* How the command's parts say that something went wrong.
 *
 * A part that fails records why and returns false. Nothing is printed until main() asks, so that
 * several processes can agree on one message. */
#pragma once

#include <stdbool.h>

#include "lockstep.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

typedef struct Fault {
    int status;
    int line, column; /* in the program's source, or 0 */
    char message[8192];
} Fault;

/* The process's one fault, for passing to other processes. */
Fault *fault_state(void);

/* Each of these records a fault, unless there is one already. */
__attribute__((format(printf, 2, 3))) void fault_record(int status, const char *format, ...);
/* The cause is in errno, as in "cannot read PATH: No such file or directory". */
void fault_record_system(const char *verb, const char *path);

/* The same, as expressions whose value is false. */
#define FAULT(...) (fault_record(EXIT_FAULT, __VA_ARGS__), false)
#define USAGE_FAULT(...) (fault_record(EXIT_USAGE, __VA_ARGS__), false)
#define SYSTEM_FAULT(verb, path) (fault_record_system(verb, path), false)

/* Whether a call into the library went well. If not, its message is the fault. */
bool succeeded(lk_status status);

/* The exit status that the fault calls for, or 0. */
int fault_status(void);
const char *fault_message(void);
/* Adds to the fault that so many items of a result were kept in a file. */
void fault_add_partial(const char *result, int64_t items, const char *path);
/* Writes the fault to standard error, and with `json` to standard output too. */
void fault_print(bool json);

/* Tells the user, on standard error, of something that is not a fault. */
__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
/* For a process whose notes another is giving. */
void notes_silence(void);
