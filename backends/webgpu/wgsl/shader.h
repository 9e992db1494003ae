/* A compute shader in WGSL, as it is written and as its launcher sees it.
 *
 * Every shader has one bind group: its uniform `launch`, the `control` block, and then its
 * resources. Workgroups are numbered in one line, which a dispatch folds into two axes. */
#pragma once

#include "base/text.h"
#include "plan/backend.h"

enum {
    SHARED_OVERHEAD = 256, /* bytes of workgroup memory to leave for the stop test and padding */
    WIDEST_SUBGROUP = 128,
    GROUP_SIZE = 256,     /* invocations, in all shaders but tiles */
    GROUPS_IN_ROW = 32768 /* where the line of workgroups is folded */
};

/* The start of every shader's uniform. Its own fields follow, and then its invariants. */
typedef struct LaunchHeader {
    uint32_t step;        /* its number in the execution */
    uint32_t first_group; /* of this dispatch */
    uint32_t end_group;
    uint32_t budget; /* the loop rounds that one cell may take: a power of two */
} LaunchHeader;

/* The cells at each end of each axis where a kernel's interior version is not valid. */
typedef struct Margins {
    int32_t low[MAX_RANK], high[MAX_RANK];
} Margins;

#define MARGIN_FIELDS "low: array<vec4<i32>, 2>, high: array<vec4<i32>, 2>,\n    "
_Static_assert(sizeof(Margins) == 4 * sizeof(int32_t[4]), "the fields must hold the margins");

typedef enum Trouble {
    TROUBLE_FAULT = 1,
    TROUBLE_BUDGET = 2,
    TROUBLE_CUT_SHORT = 4,
    TROUBLE_OVERFLOW = 8,
} Trouble;

/* What shaders tell the host and each other. It starts as all ones. */
typedef struct Control {
    uint32_t last_step;   /* dispatches of later steps do nothing */
    uint32_t calm;        /* loses the bit of each Trouble that arises */
    uint32_t cell;        /* the lowest that had a fault, in C order */
    uint32_t budget_mask; /* zero once a cell has passed the budget, so that the rest need not */
    uint32_t slot; /* the lowest of a collector whose sum overflowed, or the Type of such a scan */
} Control;

typedef struct Resource {
    int tag; /* says to the launcher which buffer it is */
    bool written;
    int parts; /* its bindings; shader_resource() sets this */
} Resource;

/* The buffers that are too large for one binding. */
typedef struct Split {
    const uint8_t *parts; /* by resource, in the order of their first use; null if all have one */
    int part_bits;        /* each takes 2^this bytes */
} Split;

/* What a shader may use beyond standard WGSL, other than the types that its program names. */
typedef struct Abilities {
    int subgroup_lanes; /* see Adapter */
    bool has_f16;
} Abilities;

/* A value of a kernel's setup block. The host works it out, and passes it in eight bytes. */
typedef struct Invariant {
    int part; /* which of the shader's kernels */
    const Node *node;
    bool is_entry; /* it is a late argument, and what is passed is the number of its entry */
} Invariant;

typedef struct Shader {
    Arena *arena;
    Abilities abilities;
    Split split;
    Text declarations, code;
    int indent, deepest;
    int invocations, workgroup_bytes;
    LIST(Resource) resources;
    LIST(const char *) declared; /* routines, and arrays in workgroup memory */
    LIST(Invariant) invariants;
    int invariant_sets; /* one for each round that has scalars of its own */
    const char *source; /* once it is finished */
    bool needs_f64, needs_i64, uses_f16, uses_subgroups;
    bool has_barriers; /* though it may have no workgroup memory */
} Shader;

Shader *shader_new(Arena *arena);

/* Adds a line of code. One that starts or ends with a brace changes the indentation. */
PRINTF_LIKE(2, 3) void shader_line(Shader *shader, const char *format, ...);
#define SHADER_TEXT(shader, ...) text_format((shader)->arena, __VA_ARGS__)

/* Whether this is the first time that it is asked about a name. */
bool shader_is_new(Shader *shader, const char *name);
/* Of one resource, and of all of them. */
int shader_parts(const Shader *shader, int tag);
int shader_bindings(const Shader *shader);
/* Declares a storage array on its first use, and returns its name. Any that may be large is reached
 * through backends/webgpu/wgsl/storage.h. */
const char *shader_resource(Shader *shader, Resource resource, const char *label,
                            const char *element);
/* Declares an array in workgroup memory, unless that has been done, and returns `name`. */
const char *shader_shared(Shader *shader, const char *name, const char *element, int element_bytes,
                          int count);
/* The field of `launch.invariants[...]` for this value. */
const char *shader_invariant(Shader *shader, Invariant wanted);
/* The Scalars in one set of invariants, with padding. */
int shader_invariant_room(const Shader *shader);

/* For a shader that is about to shuffle: each run of so many invocations, counted by `lane`, lies
 * in one subgroup and in order. Its workgroup must be a multiple of the widest subgroup. */
int shader_subgroup_lanes(Shader *shader);

/* Opens the entry point, in which `group` and `lane` number the workgroup and the invocation. */
void shader_begin(Shader *shader, int invocations);
/* `fields` are the uniform's own, and fill a multiple of 16 bytes. */
void shader_finish(Shader *shader, const char *title, const char *fields);

/* One of the margins in the uniform. The side is "low" or "high". */
const char *shader_margin(Shader *shader, const char *side, int axis);

/* The WGSL type of a value, and of an element in a word of its own. An f16 is held as its bits. */
const char *wgsl_type(Type type);
const char *wgsl_element_type(Type type);
/* Between those two. */
const char *wgsl_to_element(Shader *shader, Type type, const char *value);
const char *wgsl_from_element(Shader *shader, Type type, const char *element);

static inline int wgsl_element_size(Type type) {
    return type_size(type) == 8 ? 8 : 4;
}
