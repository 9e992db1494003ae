#include "cli/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/fault.h"
#include "cli/interrupt.h"
#include "cli/staged.h"

void process_open_standard_streams(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor) {
            fault_record_system("open", "/dev/null");
            fault_print(false);
            exit(EXIT_FAULT);
        }
}

bool process_check(void) {
    if (interrupt_status())
        fault_record(EXIT_FAULT, "the run was cancelled");
    if (fflush(stdout) != 0 || ferror(stdout))
        fault_record_system("write", "standard output");
    return !fault_status();
}

void process_settle_outputs(bool keep) {
    if (keep)
        interrupt_ignore();
    staged_close(keep);
}

int process_exit_status(void) {
    if (fault_status() && interrupt_saving_status())
        return interrupt_saving_status();
    return interrupt_status() ? interrupt_status() : fault_status();
}
