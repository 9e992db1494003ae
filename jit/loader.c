#include "jit/loader.h"

#include <llvm-c/LLJIT.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "jit/cache.h"
#include "jit/compile.h"
#include "jit/routines.h"

static const char SYMBOL[] = "lockstep_kernel";

struct Loader {
    pthread_mutex_t lock; /* over all that follows; not held while LLVM compiles */
    const char *cache_path;
    bool wants_cache, perf_map;
    Cache *cache;
    LLVMOrcLLJITRef linker;
    char link_failure[256]; /* the first that the linker has reported, which is the cause */
    uint64_t loads;
    Routines routines;
};

Loader *loader_new(const lk_engine_options *options) {
    Loader *loader = memory_new(sizeof *loader);
    if (!loader)
        return NULL;
    pthread_mutex_init(&loader->lock, NULL);
    loader->cache_path = options->cache_path;
    loader->wants_cache = !options->no_cache;
    loader->perf_map = options->perf_map;
    routines_start(&loader->routines);
    return loader;
}

void loader_free(Loader *loader) {
    LLVMErrorRef failure = loader->linker ? LLVMOrcDisposeLLJIT(loader->linker) : NULL;
    if (failure)
        LLVMConsumeError(failure);
    cache_close(loader->cache);
    pthread_mutex_destroy(&loader->lock);
    memory_free(loader);
}

void loader_unload(Loader *loader, Loaded *loaded) {
    if (!loaded->tracker)
        return;
    pthread_mutex_lock(&loader->lock);
    LLVMErrorRef failure = LLVMOrcResourceTrackerRemove(loaded->tracker);
    if (failure)
        LLVMConsumeError(failure);
    LLVMOrcReleaseResourceTracker(loaded->tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(LLVMOrcExecutionSessionGetSymbolStringPool(
        LLVMOrcLLJITGetExecutionSession(loader->linker)));
    pthread_mutex_unlock(&loader->lock);
    *loaded = (Loaded){0};
}

/* What the cache holds: this, and then the object file. */
typedef struct Header {
    Code code;
    size_t symbol_at,
        symbol_bytes; /* where the object has its symbol's name, and the code's size */
} Header;

typedef struct Job {
    Loader *loader;
    const LoadRequest *request;
    Compilation compilation;
    const char *name; /* the kernel's */
    char *entry;      /* a Header and an object */
    size_t entry_bytes;
    Loaded loaded;
} Job;

/* Nothing reads the kernel after this. */
static void leave_kernel(Job *job) {
    const LoadRequest *request = job->request;
    job->name = text_format(job->compilation.arena, "%s", request->kernel->name);
    pthread_mutex_lock(&job->loader->lock);
    routines_add(&job->loader->routines, request->kernel);
    pthread_mutex_unlock(&job->loader->lock);
    request->has_read(request->context);
}

static void compile_entry(Job *job, const char *symbol) {
    Compilation *compilation = &job->compilation;
    compile_layout(compilation);
    compile_emit(compilation, symbol);
    leave_kernel(job);
    compile_optimise(compilation);
    compile_output(compilation, LLVMObjectFile);
    const char *object = LLVMGetBufferStart(compilation->output);
    size_t bytes = LLVMGetBufferSize(compilation->output);
    Header header;
    memset(&header, 0, sizeof header);
    header.code = compiled_code(compilation);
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

static Cache *cache_of(Loader *loader) {
    pthread_mutex_lock(&loader->lock);
    if (loader->wants_cache)
        loader->cache = cache_open(loader->cache_path);
    loader->wants_cache = false;
    pthread_mutex_unlock(&loader->lock);
    return loader->cache;
}

static void obtain_entry(void *context) {
    Job *job = context;
    Compilation *compilation = &job->compilation;
    Cache *cache = cache_of(job->loader);
    Target target = target_describe(compilation->arena, NULL, compilation->options.lanes);
    const char *key = text_format(compilation->arena, "%s %s %s %s", job->request->key.digits,
                                  target.triple, target.cpu, target.features);
    compilation->target = target;
    job->entry = cache_load(cache, key, &job->entry_bytes);
    if (job->entry) {
        leave_kernel(job);
        return;
    }
    compile_entry(job, symbol_numbered(compilation->arena, 0));
    cache_store(cache, key, job->entry, job->entry_bytes);
}

static void note_link_failure(void *context, LLVMErrorRef failure) {
    Loader *loader = context;
    char *message = LLVMGetErrorMessage(failure);
    if (!loader->link_failure[0])
        snprintf(loader->link_failure, sizeof loader->link_failure, "%s", message);
    LLVMDisposeErrorMessage(message);
}

/* A lookup only says that the symbol was not made. */
static void check_link(Loader *loader, Error *error, LLVMErrorRef failure) {
    if (!failure || !loader->link_failure[0]) {
        check_llvm(error, failure, "to link a kernel");
        return;
    }
    LLVMConsumeError(failure);
    if (strstr(loader->link_failure, strerror(EACCES)) ||
        strstr(loader->link_failure, strerror(EPERM)))
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "cannot load machine code, since this process may not make memory executable "
                    "(%s). Lift that rule (MemoryDenyWriteExecute in systemd, PR_SET_MDWE, or "
                    "SELinux's execmem), or use the reference backend, which only interprets",
                    loader->link_failure);
    error_throw(error, LK_ERROR_INTERNAL, NOWHERE, "LLVM failed to link a kernel: %s",
                loader->link_failure);
}

static void start_linker(Loader *loader, Error *error) {
    target_start();
    check_llvm(error, LLVMOrcCreateLLJIT(&loader->linker, NULL), "to start");
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(loader->linker),
                                            note_link_failure, loader);
}

static void name_for_perf(const Job *job, uint64_t address, size_t bytes) {
    FILE *map = fopen(text_format(job->compilation.arena, "/tmp/perf-%d.map", (int)getpid()), "ae");
    if (!map)
        return;
    fprintf(map, "%llx %zx lockstep:%s\n", (unsigned long long)address, bytes, job->name);
    fclose(map);
}

static void load_entry(void *context) {
    Job *job = context;
    Loader *loader = job->loader;
    Error *error = job->compilation.arena->error;
    if (!loader->linker)
        start_linker(loader, error);
    Header header;
    memcpy(&header, job->entry, sizeof header);
    char *object = job->entry + sizeof header;
    const char *symbol = symbol_numbered(job->compilation.arena, ++loader->loads);
    memcpy(object + header.symbol_at, symbol, strlen(symbol) + 1);

    Loaded *loaded = &job->loaded;
    *loaded =
        (Loaded){header.code,
                 LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(loader->linker))};
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object, job->entry_bytes - sizeof header, symbol);
    check_llvm(error, LLVMOrcLLJITAddObjectFileWithRT(loader->linker, loaded->tracker, buffer),
               "to load a kernel");
    LLVMOrcExecutorAddress address = 0;
    loader->link_failure[0] = '\0';
    check_link(loader, error, LLVMOrcLLJITLookup(loader->linker, &address, symbol));
    memcpy((void *)&loaded->code.entry, &address, sizeof address);
    loaded->code.routines = &loader->routines;
    if (loader->perf_map)
        name_for_perf(job, address, header.symbol_bytes);
}

Loaded loader_load(Loader *loader, Error *error, const LoadRequest *request) {
    Arena arena = {.error = error};
    Job job = {loader, request,
               .compilation = {&arena, request->kernel, .options = request->options}};
    FloatMode mode = float_mode_enter(LK_MATH_STRICT);
    lk_status status = error_try(error, obtain_entry, &job);
    if (!status) {
        pthread_mutex_lock(&loader->lock);
        status = error_try(error, load_entry, &job);
        pthread_mutex_unlock(&loader->lock);
    }
    if (status)
        loader_unload(loader, &job.loaded);
    float_mode_restore(mode);
    compilation_free(&job.compilation);
    memory_free(job.entry);
    arena_free(&arena);
    return job.loaded;
}
