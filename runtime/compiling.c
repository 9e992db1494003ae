/* Compiling now what runs are going to need. */
#include "runtime/api.h"
#include "runtime/diagnostic.h"

static lk_status compile_run(lk_run *run) {
    run->compiles_first = true;
    lk_backend backend = run->options.backend;
    return backend == LK_BACKEND_CPU || backend == LK_BACKEND_AUTO ? compile_by_dry_walk(run)
                                                                   : LK_OK;
}

lk_status lk_run_compile(lk_run *run) {
    lk_status status = run_check_arguments(run, false);
    return status ? status : compile_run(run);
}

static void compile_item(void *runs, int pass, int item, int worker) {
    (void)pass, (void)worker;
    lk_run *run = ((lk_run *const *)runs)[item];
    run->status = compile_run(run);
}

static lk_status check_runs(lk_run *const *runs, int count) {
    for (int i = 0; i < count; i++) {
        lk_status status = run_check_arguments(runs[i], false);
        if (status)
            return status;
        for (int earlier = 0; earlier < i; earlier++)
            if (runs[earlier] == runs[i])
                return api_fail(LK_ERROR_USAGE, "lk_runs_compile: runs %d and %d are the same",
                                earlier, i);
    }
    return LK_OK;
}

lk_status lk_runs_compile(lk_run *const *runs, int count) {
    if (count <= 0)
        return LK_OK;
    API_REQUIRE(runs);
    lk_status status = check_runs(runs, count);
    if (status)
        return status;
    const Machine *machine = runs[0]->engine->machine;
    Pass pass = {count, .shares = (int)least(count, machine->compilers)};
    StopFlag never = 0;
    Team *team = team_create(machine->pool, pass.shares);
    bool has_run = team && team_run(team, &pass, 1, compile_item, (void *)runs, &never);
    if (team)
        team_free(team);
    if (!has_run)
        return api_fail(LK_ERROR_MEMORY, "a thread to compile on could not be started");
    for (int i = 0; i < count; i++)
        if (runs[i]->status)
            return api_report(&runs[i]->error);
    return LK_OK;
}
