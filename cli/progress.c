/* The progress bar, on one line of standard error that fits any terminal of 64 columns. */
#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_TO_LINE_END "\033[K"

enum { BAR_WIDTH = 30 };

static const double quiet_seconds = 0.5;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool progress_start(Progress *progress) {
    *progress = (Progress){.start = now()};
    return isatty(STDERR_FILENO);
}

void progress_show(Progress *progress, double fraction) {
    double elapsed = now() - progress->start;
    if (elapsed < quiet_seconds)
        return;
    progress->drawn = true;
    if (fraction <= 0) {
        fprintf(stderr, "\rrunning for %.1f s" CLEAR_TO_LINE_END, elapsed);
        return;
    }
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= fraction * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %3d%%, %.0f s left" CLEAR_TO_LINE_END, bar, (int)(100 * fraction),
            elapsed * (1 - fraction) / fraction);
}

void progress_clear(Progress *progress) {
    if (progress->drawn)
        fputs("\r" CLEAR_TO_LINE_END, stderr);
    progress->drawn = false;
}
