/* Part of a test, run in the child of a fork. */
#pragma once

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the status that `body` returned, or 128 plus the signal that ended it. A child that hangs
 * is ended by an alarm. */
static inline int status_of_child(int (*body)(void *context), void *context) {
    pid_t child = fork();
    if (child == 0) {
        /* cmocka's handlers would go on to the next test. */
        (void)signal(SIGSEGV, SIG_DFL);
        alarm(120);
        _exit(body(context));
    }
    int status = -1;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
