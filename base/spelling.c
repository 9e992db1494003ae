#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

enum { LONGEST = 64 };

static bool alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, with case ignored. */
static int edits(const char *a, int a_length, const char *b, int b_length) {
    int table[LONGEST + 1][LONGEST + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j)
                best = least(least(table[i - 1][j], table[i][j - 1]) + 1,
                             table[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                best = least(best, table[i - 2][j - 2] + 1);
            table[i][j] = (int)best;
        }
    }
    return table[a_length][b_length];
}

void spelling_consider(Spelling *spelling, const char *name) {
    int length = (int)strnlen(spelling->wrong, LONGEST), other = (int)strnlen(name, LONGEST);
    int distance = edits(spelling->wrong, length, name, other);
    if (distance <= (length + 1) / 3 && (!spelling->best || distance < spelling->distance)) {
        spelling->best = name;
        spelling->distance = distance;
    }
}

const char *spelling_advice(Spelling *spelling) {
    if (spelling->best)
        snprintf(spelling->advice, sizeof spelling->advice, "; did you mean '%.64s'?",
                 spelling->best);
    return spelling->advice;
}
