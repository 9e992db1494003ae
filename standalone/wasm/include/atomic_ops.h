/* libatomic_ops has only words as wide as a pointer, and the queue's counters need 64 bits. */
#pragma once

#include <stdint.h>

typedef uint64_t AO_t;

#define AO_load(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define AO_load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define AO_store(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define AO_store_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define AO_fetch_and_add_full(word, value) __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST)
#define AO_fetch_and_add1_full(word) AO_fetch_and_add_full(word, 1)
#define AO_compare_and_swap_full(word, old, value) __sync_bool_compare_and_swap(word, old, value)
