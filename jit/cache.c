/* An entry is a file named after its key's hash, which holds the bytes and then their checksum. It
 * is written under another name and renamed. The checksum also covers a crash before the bytes
 * reached the disk, so nothing is synced.
 *
 * The first digit of a name is its shard. Each shard is bounded by itself, so that a store need not
 * examine the whole cache. */
#include "jit/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/numbers.h"

#define SUFFIX ".lkcode"

enum { HASH_DIGITS = 32, NAME_ROOM = 64, SHARD_BYTES = CACHE_BYTES / 16, DISK_BLOCK = 512 };

typedef XXH128_hash_t Hash;

struct Cache {
    uint64_t builds; /* a hash of the builds of Lockstep and LLVM */
    char folder[PATH_MAX - NAME_ROOM];
};

typedef struct Entry {
    Hash key;
    char path[PATH_MAX];
} Entry;

/* ---- The folder and the keys ----------------------------------------------------------------- */

static bool holds_this_code(const struct dl_phdr_info *object) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if ((uintptr_t)cache_open - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

/* Lockstep and LLVM are known by their notes, which hold their build ids. */
static int hash_build(struct dl_phdr_info *object, size_t size, void *builds) {
    (void)size;
    if (!holds_this_code(object) && !strstr(object->dlpi_name, "libLLVM"))
        return 0;
    uint64_t *hash = builds;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            *hash = XXH3_64bits_withSeed((const void *)(object->dlpi_addr + segment->p_vaddr),
                                         segment->p_filesz, *hash);
    }
    return 0;
}

static bool choose_folder(Cache *cache, const char *path) {
    const char *below = "";
    if (!path) {
        path = secure_getenv("XDG_CACHE_HOME");
        below = "/lockstep";
        if (!path || path[0] != '/') {
            path = secure_getenv("HOME");
            below = "/.cache/lockstep";
        }
    }
    return path && *path &&
           snprintf(cache->folder, sizeof cache->folder, "%s%s", path, below) <
               (int)sizeof cache->folder;
}

static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

/* Entries are run as code, so nobody else may have had a hand in them. */
static bool is_ours_alone(const struct stat *status) {
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

Cache *cache_open(const char *path) {
    Cache *cache = memory_new(sizeof(Cache));
    if (cache && choose_folder(cache, path)) {
        make_folders(cache->folder);
        struct stat status;
        if (stat(cache->folder, &status) == 0 && S_ISDIR(status.st_mode) &&
            is_ours_alone(&status)) {
            dl_iterate_phdr(hash_build, &cache->builds);
            return cache;
        }
    }
    memory_free(cache);
    return NULL;
}

void cache_close(Cache *cache) {
    memory_free(cache);
}

static void name_entry(Entry *entry, const Cache *cache, const char *key_text) {
    entry->key = XXH3_128bits_withSeed(key_text, strlen(key_text), cache->builds);
    (void)snprintf(entry->path, sizeof entry->path, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX,
                   cache->folder, entry->key.high64, entry->key.low64);
}

/* It depends on the key, so that one entry cannot pass for another. */
static Hash checksum(const Entry *entry, const void *bytes, size_t size) {
    return XXH3_128bits_withSeed(bytes, size, entry->key.high64 ^ entry->key.low64);
}

/* ---- Loading --------------------------------------------------------------------------------- */

static void *read_entry(const Entry *entry, int file, size_t *size) {
    struct stat status;
    if (fstat(file, &status) != 0 || !is_ours_alone(&status) ||
        status.st_size < (off_t)sizeof(Hash) || status.st_size > SHARD_BYTES)
        return NULL;
    *size = (size_t)status.st_size - sizeof(Hash);
    void *bytes = memory_new(*size);
    Hash sum = {0};
    const struct iovec parts[] = {{bytes, *size}, {&sum, sizeof sum}};
    if (bytes && readv(file, parts, 2) == status.st_size &&
        XXH128_isEqual(sum, checksum(entry, bytes, *size)))
        return bytes;
    memory_free(bytes);
    return NULL;
}

void *cache_load(Cache *cache, const char *key_text, size_t *size) {
    if (!cache)
        return NULL;
    Entry entry;
    name_entry(&entry, cache, key_text);
    int file = open(entry.path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    void *bytes = read_entry(&entry, file, size);
    if (bytes)
        futimens(file, NULL); /* its time says when it was last used */
    close(file);
    return bytes;
}

/* ---- Storing --------------------------------------------------------------------------------- */

/* The folder may hold the user's other files. Half-written entries do count, as a writer may die.
 */
static bool is_in_shard(const char *name, char shard) {
    return name[0] == shard && strspn(name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(name + HASH_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

typedef struct Survey {
    int64_t bytes;
    int count;
    double mean_time; /* of the entries' last uses; never below the earliest */
} Survey;

/* Removes the shard's entries that were last used by `cutoff`, and sums up the rest. */
static Survey sweep_shard(DIR *folder, char shard, double cutoff) {
    Survey kept = {0};
    int at = dirfd(folder);
    if (at < 0)
        return kept;
    rewinddir(folder);
    for (const struct dirent *file = readdir(folder); file; file = readdir(folder)) {
        struct stat status;
        if (!is_in_shard(file->d_name, shard) ||
            fstatat(at, file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        double used = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9;
        if (used <= cutoff) {
            unlinkat(at, file->d_name, 0);
            continue;
        }
        kept.bytes += most(status.st_size, status.st_blocks * DISK_BLOCK);
        kept.mean_time += (used - kept.mean_time) / ++kept.count;
    }
    return kept;
}

/* Drops the older part of a full shard at once, which needs no list of its entries. */
static void make_room(const Cache *cache, char shard, int64_t bytes) {
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    Survey survey = sweep_shard(folder, shard, -INFINITY);
    while (survey.bytes + bytes > SHARD_BYTES)
        survey = sweep_shard(folder, shard, survey.mean_time);
    closedir(folder);
}

/* Passing the process's limit on a file's size would raise a signal that ends it. */
static bool may_write(size_t bytes) {
    struct rlimit limit;
    return bytes <= SHARD_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

void cache_store(Cache *cache, const char *key_text, const void *bytes, size_t size) {
    size_t whole = size + sizeof(Hash);
    if (!cache || !may_write(whole))
        return;
    Entry entry;
    name_entry(&entry, cache, key_text);
    char draft[PATH_MAX + NAME_ROOM];
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", entry.path);
    make_room(cache, entry.path[strlen(cache->folder) + 1], (int64_t)whole);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    Hash sum = checksum(&entry, bytes, size);
    const struct iovec parts[] = {{(void *)bytes, size}, {&sum, sizeof sum}};
    bool written = writev(file, parts, 2) == (ssize_t)whole;
    if (close(file) != 0 || !written || rename(draft, entry.path) != 0)
        unlink(draft);
}
