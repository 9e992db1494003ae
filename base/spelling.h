/* Finds the name that a misspelt one was meant to be. */
#pragma once

/* Starts as `{.wrong = name}`. */
typedef struct Spelling {
    const char *wrong, *best;
    int distance;
    char advice[96];
} Spelling;

void spelling_consider(Spelling *spelling, const char *name);
/* "; did you mean 'NAME'?", or "" if nothing came close. */
const char *spelling_advice(Spelling *spelling);
