/* The library's objects as opaque JavaScript objects.
 *
 * Node runs finalizers only when the event loop turns, which a synchronous loop of kernel calls
 * never lets it do. So each new handle first looks whether a collection has happened, and if so
 * frees those whose owners have gone. */
#include "handles.h"

#include "convert.h"

#include <stdlib.h>

typedef struct {
    Handle ring;     /* the head of a circular list; its `bytes` is the total */
    napi_ref canary; /* to an object that nothing else refers to, so any collection clears it */
} Handles;

static Handles *handles_of(napi_env env) {
    void *handles = NULL;
    napi_get_instance_data(env, &handles);
    return handles;
}

static void free_object(HandleKind kind, void *object) {
    switch (kind) {
    case HANDLE_PROGRAM: lk_program_free(object); break;
    case HANDLE_RUN: lk_run_free(object); break;
    case HANDLE_ARRAY: lk_array_free(object); break;
    case HANDLE_TRACE: lk_trace_free(object); break;
    }
}

void handle_account(napi_env env, Handle *handle, int64_t bytes) {
    int64_t change = bytes - handle->bytes, external = 0;
    handle->bytes = bytes;
    handles_of(env)->ring.bytes += change;
    if (change != 0)
        napi_adjust_external_memory(env, change, &external);
}

/* Deleting the reference also withdraws its finalizer, even one that is already queued. */
static void release(napi_env env, Handle *handle) {
    handle->previous->next = handle->next;
    handle->next->previous = handle->previous;
    napi_delete_reference(env, handle->owner);
    free_object(handle->kind, handle->object);
    handle_account(env, handle, 0);
    free(handle);
}

static void finalize_handle(napi_env env, void *handle, void *hint) {
    (void)hint;
    release(env, handle);
}

static bool is_alive(napi_env env, napi_ref reference) {
    napi_value value = NULL;
    napi_get_reference_value(env, reference, &value);
    return value != NULL;
}

/* Its scope matters: a collection may start before the call returns, and would keep whatever this
 * has looked at. */
static void release_collected(napi_env env, Handles *handles) {
    napi_handle_scope scope = NULL;
    napi_open_handle_scope(env, &scope);
    bool collected = !is_alive(env, handles->canary);
    if (collected) {
        napi_delete_reference(env, handles->canary);
        napi_create_reference(env, new_object(env), 0, &handles->canary);
    }
    for (Handle *handle = handles->ring.next, *next; collected && handle != &handles->ring;
         handle = next) {
        next = handle->next;
        if (!is_alive(env, handle->owner))
            release(env, handle);
    }
    napi_close_handle_scope(env, scope);
}

static void finalize_handles(napi_env env, void *data, void *hint) {
    Handles *handles = data;
    (void)hint;
    for (Handle *handle = handles->ring.next, *next; handle != &handles->ring; handle = next) {
        next = handle->next;
        release(env, handle);
    }
    napi_delete_reference(env, handles->canary);
    free(handles);
}

bool handles_set_up(napi_env env) {
    Handles *handles = calloc(1, sizeof *handles);
    if (!handles)
        return false;
    handles->ring.previous = handles->ring.next = &handles->ring;
    napi_set_instance_data(env, handles, finalize_handles, NULL);
    return napi_create_reference(env, new_object(env), 0, &handles->canary) == napi_ok;
}

static const char *const KIND_NAMES[] = {[HANDLE_PROGRAM] = "a program",
                                         [HANDLE_RUN] = "a run",
                                         [HANDLE_ARRAY] = "an array",
                                         [HANDLE_TRACE] = "a trace"};

Handle *handle_adopt(napi_env env, HandleKind kind, void *object, napi_value *owner) {
    Handles *handles = handles_of(env);
    release_collected(env, handles);
    Handle *handle = calloc(1, sizeof *handle);
    *owner = new_object(env);
    if (!handle || napi_wrap(env, *owner, handle, finalize_handle, NULL, &handle->owner)) {
        free(handle);
        free_object(kind, object);
        out_of_memory(env, "the JavaScript object of %s", KIND_NAMES[kind]);
        return NULL;
    }
    handle->kind = kind;
    handle->object = object;
    handle->previous = &handles->ring;
    handle->next = handles->ring.next;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was released has left the ring
    handle->previous->next = handle->next->previous = handle;
    return handle;
}

Handle *handle_find(napi_env env, napi_value value) {
    void *handle = NULL;
    return napi_unwrap(env, value, &handle) == napi_ok ? handle : NULL;
}

Handle *handle_expect(napi_env env, napi_value value, HandleKind kind) {
    Handle *handle = handle_find(env, value);
    if (handle && handle->kind == kind)
        return handle;
    misused(env, "a native object was used after it was freed");
    return NULL;
}

napi_value js_free(napi_env env, napi_callback_info info) {
    void *handle = NULL;
    if (napi_remove_wrap(env, arguments_of(env, info).at[0], &handle) == napi_ok)
        release(env, handle);
    return NULL;
}

napi_value js_held_bytes(napi_env env, napi_callback_info info) {
    (void)info;
    return from_number(env, (double)handles_of(env)->ring.bytes);
}
