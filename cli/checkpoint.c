#include "cli/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "cli/fault.h"
#include "cli/formats/format.h"
#include "cli/interrupt.h"
#include "cli/path.h"
#include "cli/staged.h"

static bool needs_sweeping;

static bool spares(const char *checkpoint, const char *output) {
    char *resolved = path_resolve(output);
    bool is_shared = resolved && strcmp(checkpoint, resolved) == 0;
    free(resolved);
    return !is_shared || USAGE_FAULT("%s is named for an output and for the checkpoint", output);
}

/* FNV-1a. */
static uint64_t hash_of(const char *text) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    return hash;
}

bool checkpoint_prepare(const Options *options) {
    if (!options->run.checkpoint)
        return true;
    char *path = path_resolve(options->run.checkpoint);
    if (!path)
        return SYSTEM_FAULT("write the checkpoint", options->run.checkpoint);
    bool is_apart = true;
    for (int i = 0; is_apart && i < options->outputs.count; i++)
        is_apart = spares(path, location_of_output(options->outputs.items[i].value).path);
    staged_mark(hash_of(path));
    free(path);
    needs_sweeping = true;
    interrupt_saves_first();
    return is_apart;
}

void checkpoint_sweep(void) {
    if (needs_sweeping)
        staged_sweep();
    needs_sweeping = false;
}

void checkpoint_finish(const Job *job) {
    const char *path = job->options->run.checkpoint;
    if (!path || fault_status() || interrupt_status())
        return;
    checkpoint_sweep();
    lk_report report = {.size = sizeof report};
    if (lk_run_report(job->runs[0], &report) == LK_OK && report.resumed)
        note("this run resumed from %s", path);
    if (lk_run_remove_checkpoint(job->runs[0]) != LK_OK)
        note("%s", lk_last_error_cause(NULL, NULL));
}
