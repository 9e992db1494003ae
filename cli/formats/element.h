/* Single numbers: as files store them, as plans take them, and as people write them.
 *
 * They pass from one type to another as a long double, which holds every one of them exactly. */
#pragma once

#include "lockstep.h"

/* How a file stores each of its numbers. */
typedef struct Encoding {
    char kind;    /* NumPy's letter: 'b' for bool, 'i', 'u' or 'f' */
    int size;     /* in bytes */
    bool swapped; /* the byte order is not this machine's */
} Encoding;

typedef struct NumberText {
    char text[48];
} NumberText;

Encoding encoding_of(lk_type type);
bool encoding_is_known(Encoding encoding);
/* Whether the two differ in nothing but byte order. */
bool encoding_is(Encoding encoding, lk_type type);
/* Such as "f64". */
NumberText encoding_name(Encoding encoding);

long double element_decode(Encoding encoding, const void *bytes);

/* Stores the value, unless it would not survive: a float may be rounded but may not overflow, and
 * anything else must stay exactly what it is. `from` is the kind of its encoding. */
bool element_store(long double value, char from, lk_type type, void *element);

/* The shortest text that reads back as the same value of this encoding. */
NumberText element_text(long double value, Encoding encoding);
