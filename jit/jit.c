/* An engine's table of machine code, and the thread that fills it in the background.
 *
 * Each kernel has a `Use` for each set of options, and all uses with one key share a `Unit`. The
 * table's lock is held only inside the fork gate, so a child inherits no half-made unit. */
#include "jit/jit.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "jit/exit_gate.h"
#include "jit/fork_gate.h"
#include "jit/loader.h"
#include "jit/target.h"
#include "threads/fork.h"
#include "threads/thread.h"

enum { BUCKETS = 256, MOST_IDLE_UNITS = 256 };

/* The time in the interpreter that repays working out a kernel's key, and compiling it. */
static const double KEY_SECONDS = 1e-4, COMPILE_SECONDS = 2e-3;

typedef enum Stage { UNWANTED, QUEUED, READING_KERNEL, COMPILING, LOADED, FAILED } Stage;

typedef struct Unit {
    Jit *jit;
    LoadRequest request; /* its kernel is valid while it is queued or being read */
    Stage stage;
    Loaded loaded;
    double interpreted_seconds;
    int holders;       /* its uses, and the thread that is loading it */
    bool has_recurred; /* in a second kernel, so its code is kept when the last has gone */
    struct Unit *next;
    TAILQ_ENTRY(Unit) link; /* in the queue, or among the idle if it has no holders */
} Unit;

typedef struct Use {
    const Function *kernel;
    CodeOptions options;
    double interpreted_seconds; /* that are not yet counted in a unit */
    Unit *unit;                 /* null until its key is worked out */
    struct Use *next;
} Use;

struct Jit {
    Loader *loader;
    pthread_mutex_t lock;    /* over all that follows; not held while a unit is loaded */
    pthread_cond_t progress; /* of any unit to a later stage */
    Use *uses[BUCKETS];
    Unit *units[BUCKETS];
    TAILQ_HEAD(, Unit) queue, idle; /* each with the oldest first */
    int idle_count;

    pthread_t thread; /* it ends when the queue is empty */
    bool has_thread, is_working;
    unsigned fork_depth; /* at which it exists */
};

static void enter(Jit *jit) {
    fork_gate_enter();
    pthread_mutex_lock(&jit->lock);
}

static void leave(Jit *jit) {
    pthread_mutex_unlock(&jit->lock);
    fork_gate_leave();
}

/* ---- Units ---- */

static Unit **link_to_unit(Jit *jit, const CodeKey *key) {
    Unit **link = &jit->units[strtoul(key->digits + CODE_KEY_DIGITS - 4, NULL, 16) % BUCKETS];
    while (*link && strcmp((*link)->request.key.digits, key->digits) != 0)
        link = &(*link)->next;
    return link;
}

static void free_oldest_idle(Jit *jit) {
    Unit *unit = TAILQ_FIRST(&jit->idle);
    TAILQ_REMOVE(&jit->idle, unit, link);
    jit->idle_count--;
    *link_to_unit(jit, &unit->request.key) = unit->next;
    loader_unload(jit->loader, &unit->loaded);
    memory_free(unit);
}

/* An idle unit is remembered for a while, for a host that makes the same program again. */
static void release_unit(Jit *jit, Unit *unit) {
    if (--unit->holders)
        return;
    if (!unit->has_recurred) {
        loader_unload(jit->loader, &unit->loaded);
        unit->stage = UNWANTED;
    }
    TAILQ_INSERT_TAIL(&jit->idle, unit, link);
    if (++jit->idle_count > MOST_IDLE_UNITS)
        free_oldest_idle(jit);
}

static void set_stage(Unit *unit, Stage stage) {
    if (unit->stage == QUEUED)
        TAILQ_REMOVE(&unit->jit->queue, unit, link);
    if (stage == QUEUED)
        TAILQ_INSERT_TAIL(&unit->jit->queue, unit, link);
    unit->stage = stage;
    pthread_cond_broadcast(&unit->jit->progress);
}

static void note_kernel_read(void *context) {
    Unit *unit = context;
    pthread_mutex_lock(&unit->jit->lock);
    set_stage(unit, COMPILING);
    pthread_mutex_unlock(&unit->jit->lock);
}

/* Lets go of the lock meanwhile. The caller has a hold on the unit. */
static void load_unit(Jit *jit, Unit *unit, Error *error) {
    set_stage(unit, READING_KERNEL);
    pthread_mutex_unlock(&jit->lock);
    Loaded loaded = loader_load(jit->loader, error, &unit->request);
    pthread_mutex_lock(&jit->lock);
    unit->loaded = loaded;
    set_stage(unit, loaded.code.entry ? LOADED : FAILED);
}

/* ---- The background thread ---- */

/* A failure is dropped: the kernel stays in the interpreter, until a run has to wait for its code
 * and so tries again. */
static bool load_next(Jit *jit) {
    fork_gate_enter();
    bool may_compile = exit_gate_enter();
    pthread_mutex_lock(&jit->lock);
    Unit *unit = may_compile ? TAILQ_FIRST(&jit->queue) : NULL;
    bool goes_on = jit->is_working = unit != NULL;
    if (unit) {
        Error error = {0};
        unit->holders++;
        load_unit(jit, unit, &error);
        release_unit(jit, unit);
    }
    if (may_compile)
        exit_gate_leave();
    leave(jit);
    return goes_on;
}

static void *work_through_queue(void *jit) {
    while (load_next(jit))
        continue;
    return NULL;
}

static void join_thread(Jit *jit) {
    if (jit->has_thread && jit->fork_depth == fork_depth())
        pthread_join(jit->thread, NULL);
}

/* If no thread can be had, the next call tries again. */
static void keep_thread_working(Jit *jit) {
    if (jit->is_working && jit->fork_depth == fork_depth())
        return;
    join_thread(jit);
    jit->fork_depth = fork_depth();
    jit->has_thread = jit->is_working = thread_start(&jit->thread, work_through_queue, jit);
}

/* ---- Uses ---- */

static Use **uses_of(Jit *jit, const Function *kernel) {
    return &jit->uses[(uintptr_t)kernel * UINT64_C(0x9E3779B97F4A7C15) >> 56];
}

typedef struct Query {
    Jit *jit;
    const Function *kernel;
    CodeOptions options;
    double seconds;
    Arena scratch;
    const Code *code;
} Query;

static Use *find_use(Query *query) {
    Use **first = uses_of(query->jit, query->kernel);
    for (Use *use = *first; use; use = use->next)
        if (use->kernel == query->kernel && code_options_are_equal(use->options, query->options))
            return use;
    Use *use = error_need(query->scratch.error, memory_new(sizeof *use));
    *use = (Use){query->kernel, query->options, .next = *first};
    return *first = use;
}

static Unit *find_unit(Query *query, Use *use) {
    if (use->unit)
        return use->unit;
    Jit *jit = query->jit;
    CodeKey key = code_key(&query->scratch, query->kernel, query->options);
    Unit **link = link_to_unit(jit, &key), *unit = *link;
    if (unit) {
        unit->has_recurred = true;
        if (!unit->holders) {
            TAILQ_REMOVE(&jit->idle, unit, link);
            jit->idle_count--;
        }
    } else {
        unit = *link = error_need(query->scratch.error, memory_new(sizeof *unit));
        *unit = (Unit){jit, .request = {NULL, query->options, key, note_kernel_read, unit}};
    }
    unit->holders++;
    return use->unit = unit;
}

static void wait_for_code(void *context) {
    Query *query = context;
    Unit *unit = find_unit(query, find_use(query));
    while (unit->stage == READING_KERNEL || unit->stage == COMPILING)
        pthread_cond_wait(&query->jit->progress, &query->jit->lock);
    if (unit->stage != LOADED) {
        unit->request.kernel = query->kernel;
        load_unit(query->jit, unit, query->scratch.error);
    }
    if (unit->stage != LOADED)
        error_rethrow(query->scratch.error);
    query->code = &unit->loaded.code;
}

static void look_for_code(void *context) {
    Query *query = context;
    Use *use = find_use(query);
    use->interpreted_seconds += query->seconds;
    if (!use->unit && use->interpreted_seconds < KEY_SECONDS)
        return;
    Unit *unit = find_unit(query, use);
    unit->interpreted_seconds += use->interpreted_seconds;
    use->interpreted_seconds = 0;
    if (unit->stage == UNWANTED && unit->interpreted_seconds >= COMPILE_SECONDS) {
        unit->request.kernel = query->kernel;
        set_stage(unit, QUEUED);
    }
    if (unit->stage == QUEUED)
        keep_thread_working(query->jit);
    query->code = unit->stage == LOADED ? &unit->loaded.code : NULL;
}

static const Code *ask(Query query, void (*body)(void *query)) {
    enter(query.jit);
    lk_status status = error_try(query.scratch.error, body, &query);
    leave(query.jit);
    arena_free(&query.scratch);
    if (status)
        error_rethrow(query.scratch.error);
    return query.code;
}

static const Code *code_for(void *jit, Error *error, const Function *kernel, CodeOptions options) {
    return ask((Query){jit, kernel, options, .scratch = {.error = error}}, wait_for_code);
}

static const Code *code_at_hand(void *jit, Error *error, const Function *kernel,
                                CodeOptions options, double seconds) {
    return ask((Query){jit, kernel, options, seconds, .scratch = {.error = error}}, look_for_code);
}

CodeProvider jit_provider(Jit *jit) {
    return (CodeProvider){code_for, jit, target_host_vector_bytes() / 4, code_at_hand};
}

/* Unlinks and returns one of a kernel's uses, or null. */
static Use *take_use(Jit *jit, const Function *kernel) {
    Use **link = uses_of(jit, kernel);
    while (*link && (*link)->kernel != kernel)
        link = &(*link)->next;
    Use *use = *link;
    if (use)
        *link = use->next;
    return use;
}

static void leave_unit(Jit *jit, Unit *unit, const Function *kernel) {
    if (unit->stage == QUEUED && unit->request.kernel == kernel)
        set_stage(unit, UNWANTED);
    while (unit->stage == READING_KERNEL && unit->request.kernel == kernel)
        pthread_cond_wait(&jit->progress, &jit->lock);
    release_unit(jit, unit);
}

void jit_forget(Jit *jit, const Function *kernel) {
    FOR_EACH (variant, kernel->variants)
        jit_forget(jit, variant->kernel);
    enter(jit);
    for (Use *use = take_use(jit, kernel); use; use = take_use(jit, kernel)) {
        if (use->unit)
            leave_unit(jit, use->unit, kernel);
        memory_free(use);
    }
    leave(jit);
}

/* ---- Life ---- */

Jit *jit_new(const lk_engine_options *options) {
    Jit *jit = memory_new(sizeof *jit);
    if (!jit || !(jit->loader = loader_new(options))) {
        memory_free(jit);
        return NULL;
    }
    pthread_mutex_init(&jit->lock, NULL);
    pthread_cond_init(&jit->progress, NULL);
    TAILQ_INIT(&jit->queue);
    TAILQ_INIT(&jit->idle);
    exit_gate_watch();
    return jit;
}

/* Every kernel has been forgotten, so each unit is idle once the thread has ended. */
void jit_free(Jit *jit) {
    if (!jit)
        return;
    join_thread(jit);
    fork_gate_enter();
    while (jit->idle_count)
        free_oldest_idle(jit);
    loader_free(jit->loader);
    fork_gate_leave();
    pthread_cond_destroy(&jit->progress);
    pthread_mutex_destroy(&jit->lock);
    memory_free(jit);
}
