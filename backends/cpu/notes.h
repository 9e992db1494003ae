/* What a run fused and tiled, and why not, gathered for its report. */
#pragma once

#include "plan/backend.h"

enum { MOST_NOTES = 32, NOTED_KERNELS = 6 };

typedef struct Note {
    const Function *kernels[NOTED_KERNELS]; /* each once */
    Obstacle obstacle; /* to tiling the first; it has no reason if that was tiled */
    bool repeats;      /* the tiles have several time steps */
    bool is_skewed;    /* and `tile` has only the axes that are cut */
    bool is_merged;    /* the first stands for several calls */
    int depth, rank;
    int64_t tile[MAX_RANK];
    int64_t steps;
} Note;

typedef struct Notes {
    Note notes[MOST_NOTES];
    int count;
    char text[MOST_NOTES * 400];
} Notes;

/* Counts the note's steps with those of an earlier one like it. */
void notes_add(Notes *notes, const Note *note);
const char *notes_text(Notes *notes);
