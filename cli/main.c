/* The `lockstep` command. */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/fault.h"
#include "cli/interrupt.h"
#include "cli/process.h"

enum { TAKES_A_RUN = TAKES_FILE | TAKES_PLAN | TAKES_VALUES };

static const Command commands[] = {
    {"run", "Run a plan, and write its results.", TAKES_A_RUN | TAKES_OUTPUTS | TAKES_LISTING,
     command_run},
    {"check", "Check a file, and list its kernels and plans.",
     TAKES_FILE | TAKES_PLAN | TAKES_VALUES | TAKES_LISTING, command_check},
    {"explain", "Say what a plan would cost, and why, without running it.", TAKES_A_RUN,
     command_explain},
    {"profile", "Run a plan, and measure each kernel.", TAKES_A_RUN | TAKES_PROFILING,
     command_profile},
    {"compare", "Run two plans, or one in two ways, and account for their times.",
     TAKES_FILE | TAKES_TWO_PLANS | TAKES_VALUES, command_compare},
    {"export", "Compile a file ahead of time, as a C library or as WebAssembly.",
     TAKES_EXPORT | TAKES_PLAN | TAKES_VALUES, command_export},
    {"devices", "List the processor and the GPUs.", 0, command_devices},
    {0},
};

int main(int count, char **words) {
    process_open_standard_streams();
    /* hwloc's plugins find devices that the engine never asks about, and are slow to load. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    /* Mesa's layer that sorts GPUs looks for a display, and prints errors where there is none. */
    if (!getenv("XDG_RUNTIME_DIR"))
        setenv("NODEVICE_SELECT", "1", 0);
    interrupt_install();
    Options options;
    if (options_parse(count, words, commands, &options) && options.command)
        options.command->perform(&options);
    process_settle_outputs(process_check());
    if (fault_status())
        fault_print(options.json);
    options_free(&options);
    return process_exit_status();
}
