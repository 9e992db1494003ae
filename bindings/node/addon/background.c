/* Executes one run at a time on a thread of its own. libuv's pool would not do: a long run would
 * hold up file I/O there, and could not be cancelled when its worker thread is terminated. */
#include "background.h"

#include "convert.h"
#include "executions.h"
#include "handles.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    /* The JavaScript thread's alone. */
    pthread_t thread;
    bool has_thread;
    napi_deferred promise; /* null when idle */
    napi_ref on_print;     /* of the run under way, or null */

    /* It keeps the event loop alive only while a promise is open. */
    napi_threadsafe_function notify;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    lk_run *run; /* waiting or under way */
    bool has_checkpoint;
    Failure outcome;
    bool stopping;
} Background;

static bool print_later(void *context, const char *line) {
    const Background *background = context;
    char *copy = strdup(line);
    if (copy &&
        napi_call_threadsafe_function(background->notify, copy, napi_tsfn_nonblocking) == napi_ok)
        return true;
    free(copy);
    return false;
}

static void *work(void *data) {
    Background *background = data;
    pthread_mutex_lock(&background->lock);
    while (!background->stopping) {
        lk_run *run = background->run;
        if (!run) {
            pthread_cond_wait(&background->wake, &background->lock);
            continue;
        }
        Execution execution = {run, background->has_checkpoint, print_later, background};
        pthread_mutex_unlock(&background->lock);
        Failure outcome = failure_take(perform(&execution));
        pthread_mutex_lock(&background->lock);
        background->outcome = outcome;
        background->run = NULL;
        napi_call_threadsafe_function(background->notify, NULL, napi_tsfn_nonblocking);
    }
    pthread_mutex_unlock(&background->lock);
    return NULL;
}

static void settle(napi_env env, Background *background) {
    if (background->on_print)
        napi_delete_reference(env, background->on_print);
    background->on_print = NULL;
    pthread_mutex_lock(&background->lock);
    Failure outcome = background->outcome;
    background->outcome = (Failure){0};
    pthread_mutex_unlock(&background->lock);

    napi_deferred promise = background->promise;
    background->promise = NULL;
    napi_unref_threadsafe_function(env, background->notify);
    if (outcome.status == LK_OK)
        napi_resolve_deferred(env, promise, from_text(env, NULL));
    else
        napi_reject_deferred(env, promise, failure_to_error(env, outcome));
}

/* Takes a printed line, or null at the run's end. There is no `env` if the environment is ending.
 */
static void receive(napi_env env, napi_value function, void *context, void *line) {
    Background *background = context;
    if (env && !line)
        settle(env, background);
    else if (env && napi_get_reference_value(env, background->on_print, &function) == napi_ok)
        call_with_text(env, function, line);
    free(line);
}

/* Cancels what is under way, and returns once nothing touches JavaScript's memory. */
static void stop(void *data) {
    Background *background = data;
    pthread_mutex_lock(&background->lock);
    background->stopping = true;
    if (background->run)
        lk_run_cancel(background->run);
    pthread_cond_signal(&background->wake);
    pthread_mutex_unlock(&background->lock);
    if (background->has_thread)
        pthread_join(background->thread, NULL);
    background->has_thread = false;
}

static void finalize(napi_env env, void *data, void *hint) {
    Background *background = data;
    (void)env;
    (void)hint;
    pthread_cond_destroy(&background->wake);
    pthread_mutex_destroy(&background->lock);
    free(background->outcome.message);
    free(background);
}

static Background *background_of(napi_env env, napi_callback_info info) {
    void *background = NULL;
    napi_get_cb_info(env, info, NULL, NULL, NULL, &background);
    return background;
}

static napi_value js_start(napi_env env, napi_callback_info info) {
    Background *background = background_of(env, info);
    Arguments given = arguments_of(env, info);
    Handle *run = handle_expect(env, given.at[0], HANDLE_RUN);
    if (!run)
        return NULL;
    if (!background->has_thread)
        background->has_thread = pthread_create(&background->thread, NULL, work, background) == 0;
    if (background->promise || !background->has_thread) {
        napi_throw_error(env, NULL, "there is no thread for an asynchronous call");
        return NULL;
    }
    napi_value promise = NULL;
    if (napi_create_promise(env, &background->promise, &promise) != napi_ok)
        return NULL;
    if (type_of(env, given.at[1]) == napi_function)
        napi_create_reference(env, given.at[1], 1, &background->on_print);
    napi_ref_threadsafe_function(env, background->notify);
    pthread_mutex_lock(&background->lock);
    background->run = run->object;
    background->has_checkpoint = run->has_checkpoint;
    pthread_mutex_unlock(&background->lock);
    pthread_cond_signal(&background->wake);
    return promise;
}

static napi_value js_stop(napi_env env, napi_callback_info info) {
    stop(background_of(env, info));
    return NULL;
}

bool background_set_up(napi_env env, napi_value exports) {
    Background *background = calloc(1, sizeof *background);
    if (!background)
        return false;
    pthread_mutex_init(&background->lock, NULL);
    pthread_cond_init(&background->wake, NULL);
    if (napi_create_threadsafe_function(env, NULL, NULL, from_text(env, "lockstep"), 0, 1,
                                        background, finalize, background, receive,
                                        &background->notify) != napi_ok) {
        finalize(env, background, NULL);
        return false;
    }
    napi_unref_threadsafe_function(env, background->notify);
    /* Hooks run newest first, so the thread ends before `notify` and the handles are freed. */
    napi_add_env_cleanup_hook(env, stop, background);
    const napi_property_descriptor functions[] = {
        {.utf8name = "start", .method = js_start, .data = background},
        {.utf8name = "stop", .method = js_stop, .data = background},
    };
    return napi_define_properties(env, exports, 2, functions) == napi_ok;
}
