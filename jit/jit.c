/* An engine's machine code: found in its table, or else taken from the cache or compiled, and
 * loaded. */
#include "jit/jit.h"

#include <llvm-c/LLJIT.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "ir/print.h"
#include "jit/cache.h"
#include "jit/compile.h"
#include "jit/fork_gate.h"
#include "jit/routines.h"

enum { BUCKETS = 256 };

static const char SYMBOL[] = "lockstep_kernel";

typedef struct Loaded {
    Code code;
    const Function *kernel;
    CodeOptions options;
    LLVMOrcResourceTrackerRef tracker;
    struct Loaded *next;
} Loaded;

struct Jit {
    pthread_mutex_t lock; /* over all that follows; not held while LLVM compiles */
    const char *cache_path;
    bool wants_cache, perf_map;
    Cache *cache;
    LLVMOrcLLJITRef linker;
    char link_failure[256]; /* the first that the linker has reported, which is the cause */
    uint64_t loads;
    Loaded *buckets[BUCKETS];
    Routines routines;
};

Jit *jit_new(const lk_engine_options *options) {
    Jit *jit = memory_new(sizeof *jit);
    if (!jit)
        return NULL;
    pthread_mutex_init(&jit->lock, NULL);
    jit->cache_path = options->cache_path;
    jit->wants_cache = !options->no_cache;
    jit->perf_map = options->perf_map;
    routines_start(&jit->routines);
    return jit;
}

static Loaded **bucket_of(Jit *jit, const Function *kernel) {
    return &jit->buckets[(uintptr_t)kernel * UINT64_C(0x9E3779B97F4A7C15) >> 56];
}

static void unload(Jit *jit, Loaded *loaded) {
    if (loaded->tracker) {
        LLVMErrorRef failure = LLVMOrcResourceTrackerRemove(loaded->tracker);
        if (failure)
            LLVMConsumeError(failure);
        LLVMOrcReleaseResourceTracker(loaded->tracker);
        LLVMOrcSymbolStringPoolClearDeadEntries(LLVMOrcExecutionSessionGetSymbolStringPool(
            LLVMOrcLLJITGetExecutionSession(jit->linker)));
    }
    memory_free(loaded);
}

void jit_forget(Jit *jit, const Function *kernel) {
    FOR_EACH (variant, kernel->variants)
        jit_forget(jit, variant->kernel);
    fork_gate_enter();
    pthread_mutex_lock(&jit->lock);
    for (Loaded **link = bucket_of(jit, kernel); *link;) {
        Loaded *loaded = *link;
        if (loaded->kernel == kernel) {
            *link = loaded->next;
            unload(jit, loaded);
        } else {
            link = &loaded->next;
        }
    }
    pthread_mutex_unlock(&jit->lock);
    fork_gate_leave();
}

void jit_free(Jit *jit) {
    if (!jit)
        return;
    fork_gate_enter();
    LLVMErrorRef failure = jit->linker ? LLVMOrcDisposeLLJIT(jit->linker) : NULL;
    if (failure)
        LLVMConsumeError(failure);
    fork_gate_leave();
    cache_close(jit->cache);
    pthread_mutex_destroy(&jit->lock);
    memory_free(jit);
}

/* ---- Making and loading an object ---- */

/* What the cache holds: this, and then the object file. */
typedef struct Header {
    Code code;
    size_t symbol_at,
        symbol_bytes; /* where the object has its symbol's name, and the code's size */
} Header;

typedef struct Job {
    Jit *jit;
    Compilation compilation;
    char *entry; /* a Header and an object */
    size_t entry_bytes;
    Loaded *loaded;
} Job;

static void compile_entry(Job *job, const char *symbol) {
    Compilation *compilation = &job->compilation;
    compile_layout(compilation);
    compile_module(compilation, symbol);
    compile_output(compilation, LLVMObjectFile);
    const Layout *layout = &compilation->layout;
    const char *object = LLVMGetBufferStart(compilation->output);
    size_t bytes = LLVMGetBufferSize(compilation->output);
    Header header;
    memset(&header, 0, sizeof header);
    header.code = (Code){.lanes = layout->lanes,
                         .group_rows = layout->group.rows,
                         .group_cells = layout->group.rows * layout->group.across * layout->lanes,
                         .cost = layout->cost,
                         .is_unoptimised = compilation->effort == EFFORT_LEAST,
                         .is_light = layout->is_light,
                         .reads_columns = layout->reads_columns,
                         .is_total = layout->is_total};
    header.symbol_at =
        (size_t)((const char *)memmem(object, bytes, symbol, strlen(symbol) + 1) - object);
    header.symbol_bytes = bytes;
    job->entry_bytes = sizeof header + bytes;
    job->entry = error_need(compilation->arena->error, memory_new(job->entry_bytes));
    memcpy(job->entry, &header, sizeof header);
    memcpy(job->entry + sizeof header, object, bytes);
}

/* Every object is compiled with the same symbol, which is long enough to be overwritten with one
 * that is the engine's own as the object is loaded. */
static const char *symbol_numbered(Arena *arena, uint64_t number) {
    return text_format(arena, "%s_%016llx", SYMBOL, (unsigned long long)number);
}

static void obtain_entry(void *context) {
    Job *job = context;
    Compilation *compilation = &job->compilation;
    const Target *target = &compilation->target;
    Text key = {.arena = compilation->arena};
    compilation->target = target_describe(compilation->arena, NULL, compilation->options.lanes);
    if (job->jit->cache) {
        text_add(&key, "%s %s %s; lanes %d, row groups %d, transposes %d, counts %d\n",
                 target->triple, target->cpu, target->features, compilation->options.lanes,
                 compilation->options.row_groups, compilation->options.transposes,
                 compilation->options.counts);
        print_function(&key, compilation->kernel, NULL, NULL);
        job->entry = cache_load(job->jit->cache, text_string(&key), &job->entry_bytes);
    }
    if (job->entry)
        return;
    compile_entry(job, symbol_numbered(compilation->arena, 0));
    cache_store(job->jit->cache, text_string(&key), job->entry, job->entry_bytes);
}

static void note_link_failure(void *context, LLVMErrorRef failure) {
    Jit *jit = context;
    char *message = LLVMGetErrorMessage(failure);
    if (!jit->link_failure[0])
        snprintf(jit->link_failure, sizeof jit->link_failure, "%s", message);
    LLVMDisposeErrorMessage(message);
}

/* A lookup only says that the symbol was not made. */
static void check_link(Jit *jit, Error *error, LLVMErrorRef failure) {
    if (!failure || !jit->link_failure[0]) {
        check_llvm(error, failure, "to link a kernel");
        return;
    }
    LLVMConsumeError(failure);
    if (strstr(jit->link_failure, strerror(EACCES)) || strstr(jit->link_failure, strerror(EPERM)))
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "cannot load machine code, since this process may not make memory executable "
                    "(%s). Lift that rule (MemoryDenyWriteExecute in systemd, PR_SET_MDWE, or "
                    "SELinux's execmem), or use the reference backend, which only interprets",
                    jit->link_failure);
    error_throw(error, LK_ERROR_INTERNAL, NOWHERE, "LLVM failed to link a kernel: %s",
                jit->link_failure);
}

static void start_linker(Jit *jit, Error *error) {
    target_start();
    check_llvm(error, LLVMOrcCreateLLJIT(&jit->linker, NULL), "to start");
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->linker),
                                            note_link_failure, jit);
}

static void name_for_perf(const Job *job, uint64_t address, size_t bytes) {
    FILE *map = fopen(text_format(job->compilation.arena, "/tmp/perf-%d.map", (int)getpid()), "ae");
    if (!map)
        return;
    fprintf(map, "%llx %zx lockstep:%s\n", (unsigned long long)address, bytes,
            job->compilation.kernel->name);
    fclose(map);
}

static void load_entry(void *context) {
    Job *job = context;
    Jit *jit = job->jit;
    Error *error = job->compilation.arena->error;
    if (!jit->linker)
        start_linker(jit, error);
    Header header;
    memcpy(&header, job->entry, sizeof header);
    char *object = job->entry + sizeof header;
    const char *symbol = symbol_numbered(job->compilation.arena, ++jit->loads);
    memcpy(object + header.symbol_at, symbol, strlen(symbol) + 1);

    Loaded *loaded = job->loaded = error_need(error, memory_new(sizeof *loaded));
    *loaded = (Loaded){
        header.code, job->compilation.kernel, job->compilation.options,
        .tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit->linker))};
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object, job->entry_bytes - sizeof header, symbol);
    check_llvm(error, LLVMOrcLLJITAddObjectFileWithRT(jit->linker, loaded->tracker, buffer),
               "to load a kernel");
    LLVMOrcExecutorAddress address = 0;
    jit->link_failure[0] = '\0';
    check_link(jit, error, LLVMOrcLLJITLookup(jit->linker, &address, symbol));
    memcpy((void *)&loaded->code.entry, &address, sizeof address);
    loaded->code.routines = &jit->routines;
    routines_add(&jit->routines, loaded->kernel);
    if (jit->perf_map)
        name_for_perf(job, address, header.symbol_bytes);
}

static const Code *find_loaded(Jit *jit, const Function *kernel, CodeOptions options) {
    for (const Loaded *loaded = *bucket_of(jit, kernel); loaded; loaded = loaded->next)
        if (loaded->kernel == kernel && loaded->options.lanes == options.lanes &&
            loaded->options.row_groups == options.row_groups &&
            loaded->options.transposes == options.transposes &&
            loaded->options.counts == options.counts)
            return &loaded->code;
    return NULL;
}

/* Another thread may have loaded the same kernel meanwhile. */
static const Code *load_once(Job *job, Error *error) {
    Jit *jit = job->jit;
    const Function *kernel = job->compilation.kernel;
    pthread_mutex_lock(&jit->lock);
    const Code *code = find_loaded(jit, kernel, job->compilation.options);
    if (!code && error_try(error, load_entry, job) == LK_OK) {
        job->loaded->next = *bucket_of(jit, kernel);
        *bucket_of(jit, kernel) = job->loaded;
        code = &job->loaded->code;
    } else if (job->loaded) {
        unload(jit, job->loaded);
    }
    pthread_mutex_unlock(&jit->lock);
    return code;
}

/* Returns null where code_for() throws. */
static const Code *find_or_make(Jit *jit, Error *error, const Function *kernel,
                                CodeOptions options) {
    pthread_mutex_lock(&jit->lock);
    const Code *code = find_loaded(jit, kernel, options);
    if (!code && jit->wants_cache) {
        jit->cache = cache_open(jit->cache_path);
        jit->wants_cache = false;
    }
    pthread_mutex_unlock(&jit->lock);
    if (code)
        return code;

    Arena arena = {.error = error};
    Job job = {jit, .compilation = {&arena, kernel, .options = options}};
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    if (error_try(error, obtain_entry, &job) == LK_OK)
        code = load_once(&job, error);
    float_mode_restore(mode);
    compilation_free(&job.compilation);
    memory_free(job.entry);
    arena_free(&arena);
    return code;
}

static const Code *code_for(void *jit, Error *error, const Function *kernel, CodeOptions options) {
    fork_gate_enter();
    const Code *code = find_or_make(jit, error, kernel, options);
    fork_gate_leave();
    if (!code)
        error_rethrow(error);
    return code;
}

CodeProvider jit_provider(Jit *jit) {
    return (CodeProvider){code_for, jit, target_host_vector_bytes() / 4};
}
