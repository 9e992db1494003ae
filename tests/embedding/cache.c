/* The disk cache by itself: private, bounded, whole under contention, and wary of damage. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "jit/cache.h"
#include "tests/embedding/scratch.h"

static void store_text(Cache *cache, const char *key, const char *text) {
    cache_store(cache, key, text, strlen(text) + 1);
}

static bool holds(Cache *cache, const char *key, const char *text) {
    size_t size = 0;
    char *loaded = cache_load(cache, key, &size);
    bool same = loaded && size == strlen(text) + 1 && strcmp(loaded, text) == 0;
    memory_free(loaded);
    return same;
}

static bool misses(Cache *cache, const char *key) {
    size_t size = 0;
    void *loaded = cache_load(cache, key, &size);
    bool missed = !loaded;
    memory_free(loaded);
    return missed;
}

static mode_t permissions(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

static void entries_outlast_the_handle_and_are_private(void **state) {
    Cache *cache = cache_open(scratch_path(state, "new/folder"));
    assert_true(misses(cache, "key"));
    store_text(cache, "key", "code");
    cache_close(cache);
    cache = cache_open(scratch_path(state, "new/folder"));
    assert_true(holds(cache, "key", "code"));
    assert_true(misses(cache, "another key"));
    cache_close(cache);

    glob_t files = scratch_files(state, "new/folder/*");
    assert_int_equal(files.gl_pathc, 1);
    assert_int_equal(permissions(files.gl_pathv[0]), 0600);
    assert_int_equal(permissions(scratch_path(state, "new/folder")), 0700);
    globfree(&files);
}

static void the_default_is_the_users_cache_folder(void **state) {
    setenv("XDG_CACHE_HOME", *state, true);
    cache_close(cache_open(NULL));
    assert_int_equal(permissions(scratch_path(state, "lockstep")), 0700);
    setenv("XDG_CACHE_HOME", "", true);
    setenv("HOME", *state, true);
    cache_close(cache_open(NULL));
    assert_int_equal(permissions(scratch_path(state, ".cache/lockstep")), 0700);
    unsetenv("HOME");
    assert_null(cache_open(NULL));
}

static void what_others_can_write_is_refused(void **state) {
    Cache *cache = cache_open(*state);
    store_text(cache, "key", "code");
    glob_t files = scratch_files(state, "*");
    chmod(files.gl_pathv[0], 0602);
    assert_true(misses(cache, "key"));
    assert_null(cache_open(files.gl_pathv[0]));
    chmod(*state, 0770);
    assert_null(cache_open(*state));
    globfree(&files);
    cache_close(cache);
}

static void a_damaged_entry_is_a_miss_until_it_is_stored_again(void **state) {
    Cache *cache = cache_open(*state);
    store_text(cache, "key", "code");
    glob_t files = scratch_files(state, "*");
    const char *path = files.gl_pathv[0];
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    for (off_t at = 0; at < status.st_size; at++) {
        assert_int_equal(truncate(path, at), 0);
        assert_true(misses(cache, "key"));
        store_text(cache, "key", "code");

        int file = open(path, O_RDWR);
        char byte = 0;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(char){(char)(byte ^ 4)}, 1, at), 1);
        close(file);
        assert_true(misses(cache, "key"));
        store_text(cache, "key", "code");
        assert_true(holds(cache, "key", "code"));
    }
    globfree(&files);
    cache_close(cache);
}

static void a_store_that_cannot_be_written_leaves_nothing(void **state) {
    Cache *cache = cache_open(*state);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    store_text(cache, "key", "code");
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(rmdir(*state), 0);
    store_text(cache, "key", "code");
    assert_true(misses(cache, "key"));
    assert_int_equal(mkdir(*state, 0700), 0);
    cache_close(cache);
}

static void old_entries_make_room_and_other_files_stay(void **state) {
    static const char code[CACHE_BYTES / 100];
    for (const char *digit = "0123456789abcdef"; *digit; digit++)
        close(creat(scratch_path(state, (char[]){*digit, '.', 'o', '\0'}), 0600));
    Cache *cache = cache_open(*state);
    for (int i = 0; i < 160; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "%d", i);
        cache_store(cache, key, code, sizeof code);
        assert_false(misses(cache, key));
    }
    cache_close(cache);

    glob_t entries = scratch_files(state, "*.lkcode");
    assert_in_range(entries.gl_pathc * sizeof code, CACHE_BYTES / 8, CACHE_BYTES);
    globfree(&entries);
    glob_t others = scratch_files(state, "?.o");
    assert_int_equal(others.gl_pathc, 16);
    globfree(&others);
}

/* Each has its own handle, as another process would. */
static void *store_and_load(void *folder) {
    Cache *cache = cache_open(folder);
    bool whole = true;
    for (int round = 0; round < 100; round++) {
        store_text(cache, "key", "the same code from each");
        whole = whole && holds(cache, "key", "the same code from each");
    }
    cache_close(cache);
    return whole ? folder : NULL;
}

static void a_reader_never_sees_half_an_entry(void **state) {
    pthread_t users[4];
    for (int i = 0; i < COUNT_OF(users); i++)
        assert_int_equal(pthread_create(&users[i], NULL, store_and_load, *state), 0);
    for (int i = 0; i < COUNT_OF(users); i++) {
        void *whole = NULL;
        pthread_join(users[i], &whole);
        assert_non_null(whole);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(entries_outlast_the_handle_and_are_private),
        SCRATCH_TEST(the_default_is_the_users_cache_folder),
        SCRATCH_TEST(what_others_can_write_is_refused),
        SCRATCH_TEST(a_damaged_entry_is_a_miss_until_it_is_stored_again),
        SCRATCH_TEST(a_store_that_cannot_be_written_leaves_nothing),
        SCRATCH_TEST(old_entries_make_room_and_other_files_stay),
        SCRATCH_TEST(a_reader_never_sees_half_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
