/* How much longer a run takes on a crowded machine than its share of the cores explains. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "bench/server/measure.h"

enum { CROWD = 4 };

static const char HEAT[] =
    "kernel seed(n: i32) -> f32 over (y: n, x: n) { return random(y, x); }\n"
    "kernel diffuse(u: f32[h, w] clamp) -> f32 over (y: h, x: w) {\n"
    "    return 0.2 * (u[y, x] + u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]);\n"
    "}\n"
    "plan heat(n: i32, steps: i32, tested: bool) -> total {\n"
    "    var u = seed(n);\n"
    "    for t in 0..steps {\n"
    "        u = diffuse(u);\n"
    "        if tested { if max(u) > 9 { break; } }\n"
    "    }\n"
    "    let total = sum(u);\n"
    "}\n";

typedef struct Problem {
    const char *name;
    int extent, steps;
    bool tested;
} Problem;

static const Problem PROBLEMS[] = {
    {"heat 256², 10,000 steps", 256, 10000, false},
    {"heat 1024², 600 steps", 1024, 600, false},
    {"heat 4096², 64 steps", 4096, 64, false},
    {"heat 512², tested after each of 2,000 steps", 512, 2000, true},
};

static lk_run *warmed_run(const Problem *problem, lk_engine_options options) {
    lk_run *run = prepare(HEAT, options);
    check(lk_run_set_number(run, "n", problem->extent));
    check(lk_run_set_number(run, "steps", problem->steps));
    check(lk_run_set(run, "tested", &(lk_view){LK_BOOL, .data = &(bool){problem->tested}}));
    check(lk_run_execute(run));
    return run;
}

static double seconds_alone(lk_run *run, float total) {
    double start = clock_seconds();
    check(lk_run_execute(run));
    require(total_of(run) == total, "the result changed");
    return clock_seconds() - start;
}

/* It is forked before any array exists, as each page would be copied at its next write. */
static pid_t start_busy_process(void) {
    pid_t busy = fork();
    require(busy >= 0, "cannot fork");
    if (busy == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            ;
    }
    kill(busy, SIGSTOP);
    return busy;
}

static double seconds_beside(pid_t busy, lk_run *run, float total) {
    kill(busy, SIGCONT);
    double seconds = seconds_alone(run, total);
    kill(busy, SIGSTOP);
    return seconds;
}

static double seconds_at_once(lk_run *runs[CROWD], float total) {
    double start = clock_seconds();
    for (int i = 0; i < CROWD; i++)
        check(lk_run_start(runs[i]));
    for (int i = 0; i < CROWD; i++) {
        check(lk_run_wait(runs[i]));
        require(total_of(runs[i]) == total, "the result changed");
    }
    return clock_seconds() - start;
}

/* The contenders take turns, so that a change in the machine's speed falls on all of them. */
static void print_row(const Problem *problem, int cores, pid_t busy) {
    lk_run *runs[CROWD];
    for (int i = 0; i < CROWD; i++)
        runs[i] = warmed_run(problem, (lk_engine_options){0});
    lk_run *crowded = warmed_run(problem, (lk_engine_options){.threads = CROWD * cores});
    lk_run *single = warmed_run(problem, (lk_engine_options){.threads = 1});
    float total = total_of(runs[0]);
    double one_thread[SAMPLES];
    double alone[SAMPLES];
    double many_threads[SAMPLES];
    double many_engines[SAMPLES];
    double beside_busy[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        alone[i] = seconds_alone(runs[0], total);
        one_thread[i] = seconds_alone(single, total) / cores;
        many_threads[i] = seconds_alone(crowded, total);
        many_engines[i] = seconds_at_once(runs, total) / CROWD;
        beside_busy[i] = seconds_beside(busy, runs[0], total) * cores / (cores + 1);
    }
    double base = median(alone);
    printf("| %s | %.0f ms | %.2f× | %.2f× | %.2f× | %.2f× |\n", problem->name, base * 1e3,
           median(one_thread) / base, median(many_threads) / base, median(many_engines) / base,
           median(beside_busy) / base);
    (void)fflush(stdout);
    lk_run_free(single);
    lk_run_free(crowded);
    for (int i = 0; i < CROWD; i++)
        lk_run_free(runs[i]);
}

void bench_sharing(void) {
    pid_t busy = start_busy_process();
    lk_run *run = warmed_run(&PROBLEMS[2], (lk_engine_options){0});
    int cores = report_of(run).threads;
    clock_t before = clock();
    sleep(1);
    printf("In the second after a run, the process used %.2f ms of processor time.\n\n",
           (double)(clock() - before) * 1e3 / CLOCKS_PER_SEC);
    lk_run_free(run);

    printf("Time over what the share of %d cores explains\n\n"
           "| | alone | one thread | %d threads | %d engines at once | beside a busy process |\n"
           "|---|---|---|---|---|---|\n",
           cores, CROWD * cores, CROWD);
    for (int i = 0; i < COUNT_OF(PROBLEMS); i++)
        print_row(&PROBLEMS[i], cores, busy);
    kill(busy, SIGKILL);
    waitpid(busy, NULL, 0);
    printf("\n");
}
