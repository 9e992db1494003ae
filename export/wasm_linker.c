/* The linker's standard streams are files in memory, so that nothing is left behind. */
#include "export/wasm_linker.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "export/parts.h"

enum { STREAMS = 3 };

typedef struct Linking {
    const Export *job;
    Bytes input, output;
    int streams[STREAMS];
} Linking;

/* Returns 0 or an errno. */
static int start_linker(const Linking *linking, const char *linker, pid_t *process) {
    const Export *job = linking->job;
    bool needs_sleef = uses_routines(job) && has_sleef(job);
    /* The sizes are also in bindings/wasm/memory.ts. The C library is built without atomics, and is
     * called under a lock or from one thread. */
    const char *words[] = {linker,
                           "--no-entry",
                           "--import-memory",
                           "--shared-memory",
                           "--initial-memory=33554432",
                           "--max-memory=2147483648",
                           "--stack-first",
                           "-zstack-size=8388608",
                           "--no-check-features",
                           "--export=__stack_pointer",
                           "--export=__wasm_call_ctors",
                           "--strip-all",
                           "-o",
                           "-",
                           "--whole-archive",
                           part_path(job, "executor.a"),
                           "--no-whole-archive",
                           "/proc/self/fd/0",
                           part_path(job, "libc.a"),
                           part_path(job, "builtins.a"),
                           needs_sleef ? math_part_path(job, "sleef.o") : NULL,
                           NULL};
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAMS && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, linking->streams[i], i);
    if (!failure)
        failure = posix_spawnp(process, linker, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static Bytes read_stream(const Linking *linking, int stream) {
    Arena *arena = linking->job->arena;
    return read_whole(arena, text_format(arena, "/proc/self/fd/%d", linking->streams[stream]));
}

static void run_linker(void *context) {
    static const char *const linkers[] = {"wasm-ld-19", "wasm-ld"};
    Linking *linking = context;
    Error *error = linking->job->arena->error;
    for (int i = 0; i < STREAMS; i++)
        if ((linking->streams[i] = memfd_create("wasm-ld", MFD_CLOEXEC)) < 0)
            error_throw(error, LK_ERROR_MEMORY, NOWHERE, "cannot make a file for the linker: %s",
                        strerror(errno));
    if (write(linking->streams[STDIN_FILENO], linking->input.data, linking->input.size) !=
        (ssize_t)linking->input.size)
        error_throw(error, LK_ERROR_MEMORY, NOWHERE, "cannot write the linker's input");

    pid_t process = 0;
    int failure = ENOENT, status = 0;
    for (int i = 0; i < COUNT_OF(linkers) && failure == ENOENT; i++)
        failure = start_linker(linking, linkers[i], &process);
    if (failure)
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE,
                    "cannot start wasm-ld, which links WebAssembly (%s). Install it with `sudo "
                    "apt-get install lld-19`, or as `lld` from conda-forge",
                    strerror(failure));
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    linking->output = read_stream(linking, STDOUT_FILENO);
    if (status || !linking->output.size)
        error_throw(error, LK_ERROR_UNAVAILABLE, NOWHERE, "wasm-ld failed: %s",
                    read_stream(linking, STDERR_FILENO).data);
}

Bytes link_wasm(const Export *job, MemberList members) {
    Linking linking = {job, write_archive(job->arena, members), .streams = {-1, -1, -1}};
    lk_status status = error_try(job->arena->error, run_linker, &linking);
    for (int i = 0; i < STREAMS; i++)
        if (linking.streams[i] >= 0)
            close(linking.streams[i]);
    if (status)
        error_rethrow(job->arena->error);
    return linking.output;
}
