#include "cli/mpi/run.h"

#include <stdlib.h>

#include "cli/checkpoint.h"
#include "cli/fault.h"
#include "cli/interrupt.h"
#include "cli/mpi/reading.h"
#include "cli/mpi/world.h"
#include "cli/mpi/writing.h"
#include "cli/process.h"
#include "cli/summary.h"

typedef struct Running {
    Job job;
    lk_mpi *mpi;
    Writing writing;
    double *times;
} Running;

static bool on_emit(void *context, const char *result, const lk_view *item) {
    Running *running = context;
    checkpoint_sweep();
    return writing_append(&running->writing, result, item, lk_mpi_item_rows(running->mpi));
}

static bool prepare(Running *running, const Options *options) {
    Job *job = &running->job;
    lk_run_options run_options = options->run;
    run_options.context = running;
    run_options.on_emit = on_emit;
    if (job_open(job, options) && checkpoint_prepare(options) && job_create_runs(job, &run_options))
        running->times = times_new(options->repeat);
    lk_mpi_options mpi_options = {sizeof mpi_options, .halo = options->halo};
    return world_agree() &&
           succeeded(lk_mpi_create(job->runs[0], MPI_COMM_WORLD, &mpi_options, &running->mpi)) &&
           writing_open(&running->writing, job) && reading_set_inputs(job, running->mpi);
}

/* A rank that could not write an item has cancelled the run, and knows better why it ended. */
static bool execute_once(Running *running, lk_report *report) {
    writing_rewind(&running->writing);
    lk_status status = lk_mpi_execute(running->mpi);
    return world_agree() && succeeded(status) &&
           succeeded(lk_run_report(running->job.runs[0], report));
}

static bool execute(Running *running, lk_report *report) {
    int repeat = running->job.options->repeat;
    double compile_ms = 0;
    for (int i = 0; i < repeat; i++) {
        if (!execute_once(running, report))
            return false;
        compile_ms = i ? compile_ms : report->compile_ms;
        running->times[i] = report->run_ms;
    }
    report->compile_ms = compile_ms;
    report->run_ms = median(running->times, repeat);
    return true;
}

static bool get_result(void *mpi, const char *name, lk_view *result) {
    return result_shape(mpi, name, result);
}

/* Each figure is the largest of any rank's. */
static bool summarise(const Running *running, lk_report report) {
    lk_mpi_report own = {.size = sizeof own};
    lk_mpi_get_report(running->mpi, &own);
    Figure figures[] = {{"ranks", own.ranks},
                        {"exchanges", (double)own.exchanges},
                        {"deepest_steps", own.deepest_steps},
                        {"messages", (double)own.messages},
                        {"message_bytes", (double)own.bytes},
                        {"collectives", (double)own.collectives},
                        {"wait_ms", own.wait_ms},
                        {0}};
    for (Figure *figure = figures; figure->name; figure++)
        MPI_Allreduce(MPI_IN_PLACE, &figure->value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &report.run_ms, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &report.peak_bytes, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    const Options *options = running->job.options;
    Summary summary = {.plan = running->job.plans[0],
                       .report = report,
                       .repeat = options->repeat,
                       .result = get_result,
                       .context = running->mpi,
                       .figures = figures};
    return !world_is_root() || summary_print(&summary, options->json);
}

static bool run_and_report(Running *running) {
    lk_report report = {.size = sizeof report};
    interrupt_watch(running->job.runs[0], NULL);
    execute(running, &report);
    interrupt_watch(NULL, NULL);
    if (interrupt_status())
        fault_record(EXIT_FAULT, "the run was cancelled");
    return world_agree() && writing_commit(&running->writing, running->mpi) &&
           summarise(running, report);
}

bool command_run_on_ranks(const Options *options) {
    Running running = {0};
    Options own = *options;
    bool done = succeeded(lk_mpi_divide_machine(MPI_COMM_WORLD, &own.engine)) &&
                prepare(&running, &own) && run_and_report(&running);
    process_check();
    if (world_agree())
        interrupt_ignore();
    else
        writing_keep_evidence(&running.writing);
    free(running.times);
    writing_free(&running.writing);
    checkpoint_finish(&running.job);
    lk_mpi_free(running.mpi);
    job_free(&running.job);
    return done;
}
