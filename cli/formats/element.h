/* Single numbers: as files store them, as plans take them, and as people write them.
 *
 * They pass from one type to another as a long double, which holds every one of them exactly. */
#pragma once

#include "lockstep.h"

/* How a file stores each of its numbers. */
typedef struct Encoding {
    char kind;    /* NumPy's letter: 'b' for bool, 'i', 'u', 'f', or 'c' for complex */
    int size;     /* in bytes */
    bool swapped; /* the byte order is not this machine's */
} Encoding;

typedef struct NumberText {
    char text[80];
} NumberText;

Encoding encoding_of(lk_type type);
bool encoding_is_known(Encoding encoding);
/* Whether the two differ in nothing but byte order. */
bool encoding_is(Encoding encoding, lk_type type);
/* Such as "f64". */
NumberText encoding_name(Encoding encoding);

/* Of a complex number's parts. Any other encoding is its own. */
Encoding encoding_of_parts(Encoding encoding);

/* A complex number's real part. */
long double element_decode(Encoding encoding, const void *bytes);

/* Stores the value, unless it would not survive: a float may be rounded but may not overflow, and
 * anything else must stay exactly what it is. `from` is the kind of its encoding. */
bool element_store(long double value, char from, lk_type type, void *element);

/* The same for a complex type, whose real part has been stored. */
bool element_store_imaginary(long double value, lk_type type, void *element);
/* Zero for a real number. */
long double element_decode_imaginary(Encoding encoding, const void *bytes);

/* The shortest text that reads back as the same value of this encoding. */
NumberText element_text(long double value, Encoding encoding);
