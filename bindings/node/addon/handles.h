/* The library's objects as opaque JavaScript objects, freed on request or by the collector. */
#ifndef NODE_HANDLES_H
#define NODE_HANDLES_H

#include <lockstep.h>
#include <node_api.h>

typedef enum { HANDLE_PROGRAM, HANDLE_RUN, HANDLE_ARRAY, HANDLE_TRACE } HandleKind;

typedef struct Handle {
    HandleKind kind;
    void *object;
    lk_plan *plan;       /* a run's */
    bool has_checkpoint; /* a run's */
    uint64_t trace_id;   /* a trace's: what all of its lk_handles share */

    int64_t bytes;  /* as reported to the collector */
    napi_ref owner; /* weak */
    struct Handle *previous, *next;
} Handle;

/* Once for each JavaScript environment, before any other call. */
bool handles_set_up(napi_env env);

/* Takes over `object`, and makes its JavaScript `owner`. On failure it frees it and throws. */
Handle *handle_adopt(napi_env env, HandleKind kind, void *object, napi_value *owner);
/* Null if `value` is not a live handle. */
Handle *handle_find(napi_env env, napi_value value);
/* The same, but it throws unless the handle is of this kind. */
Handle *handle_expect(napi_env env, napi_value value, HandleKind kind);
/* Tells the collector how much native memory the handle now holds. */
void handle_account(napi_env env, Handle *handle, int64_t bytes);

/* free(handle): a second call does nothing. */
napi_value js_free(napi_env env, napi_callback_info info);
/* heldBytes(): what this environment's handles have reported, in all. */
napi_value js_held_bytes(napi_env env, napi_callback_info info);

#endif
