/* How both commands start and end. */
#pragma once

#include <stdbool.h>

/* Opens /dev/null as each of standard input, output and error that is closed. Otherwise the next
 * file to be opened would take its number, and messages would be written into that file. This must
 * come first in main(), and exits if it fails. */
void process_open_standard_streams(void);

/* Records a fault if the run was cancelled, or if standard output did not take all that was
 * printed. Returns whether the command has no fault. */
bool process_check(void);

/* Keeps the new output files, or restores the earlier ones. */
void process_settle_outputs(bool keep);

int process_exit_status(void);
