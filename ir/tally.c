#include "ir/tally.h"

#include "base/memory.h"

static bool is_among(const uint64_t *values, int count, uint64_t value) {
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= values[i] == value;
    return found;
}

void tally_access(NodeCounts *counts, const uint64_t *addresses, uint64_t lanes, int64_t is_emit) {
    Tally *tally = counts->tally;
    uint64_t touched[64];
    int count = 0;
    for (; lanes; lanes &= lanes - 1) {
        uint64_t address = addresses[__builtin_ctzll(lanes)], line = address / CACHE_LINE;
        if (is_emit) {
            counts->collisions += is_among(tally->recent, RECENT_EMITS, address);
            tally->recent[tally->emits++ % RECENT_EMITS] = address;
        }
        if (is_among(touched, count, line))
            continue;
        touched[count++] = line;
        uint64_t *place = &tally->lines[line & tally->line_mask];
        /* The processor fetches a line early if the one before it has just been used. */
        counts->misses += *place != line && tally->lines[(line - 1) & tally->line_mask] != line - 1;
        *place = line;
    }
    counts->lines += count;
}
