/* Pieces of every lane's row, to and from vectors. */
#pragma once

#include "jit/emitter.h"

enum { MOST_LANES = 64 };

typedef struct Rows {
    Ref start[MOST_LANES];
    Ref slot; /* that holds them too, if they came from a vector */
} Rows;

Rows rows_at(Emitter *emitter, Ref addresses);
/* `columns` has a vector for each element of the pieces at `offset` bytes. */
void load_pieces(Emitter *emitter, Type type, const Rows *rows, int offset, Ref *columns);
void store_pieces(Emitter *emitter, Type type, const Rows *rows, int offset, const Ref *columns);

Ref next_vector_distance(Emitter *emitter, const Rows *rows);
/* A little further along long rows; for short ones, the same place in the next vector's. */
Ref prefetch_distance(Emitter *emitter, const Rows *rows, int direction);
/* `done` rounds into a loop. The rows take turns, so that each is asked for once a cache line. */
void prefetch_in_turn(Emitter *emitter, const Rows *rows, int size, Ref done, Ref ahead);

/* For a loop that is being unrolled. The counter is an i64. */
void set_counter(Emitter *emitter, const Node *loop, Ref counter);
/* Works out a value that is inside such a loop, ahead of its place there. */
void foresee(Emitter *emitter, const bool *is_inside, const Node *value);
