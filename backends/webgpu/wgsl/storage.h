/* How a shader reaches an array in a storage buffer.
 *
 * Elements of under four bytes are packed into words as the host packs them. Neighbours in a word
 * may belong to other invocations, so a store of one is atomic. An array that is too large for one
 * binding has several, and routines that choose among them. */
#pragma once

#include "backends/webgpu/wgsl/shader.h"

typedef enum Use { USE_READ, USE_WRITE, USE_ATOMIC } Use;

typedef struct Storage {
    const char *name;
    const char *word; /* the WGSL type of what it holds, without `atomic` */
    Use use;
    int parts;
    bool is_packed;
    Type type; /* of the elements, if so */
} Storage;

/* These declare it on its first use. The first has a whole word for each position. */
Storage storage_of_words(Shader *shader, int tag, Use use, const char *label, const char *word);
Storage storage_of_elements(Shader *shader, int tag, Use use, const char *label, Type type);

/* Positions are u32, and values are of wgsl_element_type(). All but the write are expressions. */
const char *storage_read(Shader *shader, Storage storage, const char *position);
const char *storage_write(Shader *shader, Storage storage, const char *position, const char *value);
/* Such as "atomicAdd", on whole words. */
const char *storage_atomic(Shader *shader, Storage storage, const char *function,
                           const char *position, const char *value);
/* Stores `value` if the word is `expected`, and gives what it was. */
const char *storage_exchange(Shader *shader, Storage storage, const char *position,
                             const char *expected, const char *value);

/* A narrow element as the low bits of a u32. */
const char *storage_bits(Shader *shader, Type type, const char *element);

static inline bool type_is_packed(Type type) {
    return type_size(type) < 4;
}
