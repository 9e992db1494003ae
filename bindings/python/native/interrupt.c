#include "bindings/python/native/interrupt.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* signal.signal() replaces our handler. Looking for that at every call would double the cost of a
 * small one, so it is done only for the first calls in each tick of the coarse clock. */
enum { LOOKS_IN_A_TICK = 32 };
static struct timespec tick;
static int looks;
static bool raises_by_default;

static pthread_t main_thread;
static PyObject *signal_module;
static _Atomic(void (*)(int)) python_handler;
static _Atomic(lk_run *) watched; /* the handler takes it, */
static atomic_bool has_cancelled; /* and sets this once it has done with it */

static void on_interrupt(int number) {
    python_handler(number);
    lk_run *run = atomic_exchange(&watched, NULL);
    if (run) {
        lk_run_cancel(run);
        atomic_store(&has_cancelled, true);
    }
}

static bool python_has_default_handler(void) {
    PyObject *handler = PyObject_CallMethod(signal_module, "getsignal", "i", SIGINT);
    PyObject *usual = handler ? PyObject_GetAttrString(signal_module, "default_int_handler") : NULL;
    bool is_usual = usual && handler == usual;
    Py_XDECREF(handler);
    Py_XDECREF(usual);
    PyErr_Clear();
    return is_usual;
}

/* It goes in front of one handler only, since a later one may itself lead on to ours. */
static void install_handler(void) {
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if ((action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || (python_handler && action.sa_handler != python_handler))
        return;
    python_handler = action.sa_handler;
    action.sa_handler = on_interrupt;
    sigaction(SIGINT, &action, NULL);
}

bool interrupt_watch(lk_run *run) {
    if (!is_main_thread() || atomic_load(&watched) || atomic_load(&has_cancelled))
        return false;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (now.tv_nsec != tick.tv_nsec || now.tv_sec != tick.tv_sec)
        looks = 0;
    tick = now;
    if (looks < LOOKS_IN_A_TICK) {
        looks++;
        raises_by_default = python_has_default_handler();
        if (raises_by_default)
            install_handler();
    }
    if (raises_by_default)
        atomic_store_explicit(&watched, run, memory_order_release);
    return raises_by_default;
}

bool interrupt_unwatch(lk_run *run) {
    if (atomic_compare_exchange_strong(&watched, &run, NULL))
        return false;
    while (!atomic_exchange(&has_cancelled, false))
        sched_yield();
    return true;
}

bool is_main_thread(void) {
    return pthread_equal(pthread_self(), main_thread);
}

static void after_fork(void) {
    if (!is_main_thread()) {
        atomic_store(&watched, NULL);
        atomic_store(&has_cancelled, false);
    }
    main_thread = pthread_self();
}

bool interrupt_setup(void) {
    PyObject *thread = call_package("threading", "main_thread", "()");
    PyObject *identity = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    if (identity)
        main_thread = (pthread_t)PyLong_AsUnsignedLong(identity);
    Py_XDECREF(identity);
    Py_XDECREF(thread);
    pthread_atfork(NULL, NULL, after_fork);
    /* The wrappers in `signal` are Python code, in which a pending interrupt would be raised. */
    return !PyErr_Occurred() && (signal_module = PyImport_ImportModule("_signal"));
}
