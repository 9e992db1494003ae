/* A cmocka group with one test for each file that is named on the command line. */
#pragma once

#include "base/arena.h"

/* Prints what is wrong with the file, and returns the number of faults. It may also throw to the
 * arena's error. */
typedef int FileCheck(void *context, Arena *arena, const Source *file);

/* Returns the exit status. */
int run_file_tests(FileCheck *check, void *context, char **paths, int count);
