#include "graph/derived.h"

#include <string.h>

/* That one pass makes of one kernel, since each is compiled. `layout` has no choice. */
enum { MOST_VERSIONS = 12, MOST_FOR_SHAPES = 48 };

typedef struct Attempt {
    const Derivation *derivation;
    Deriver *derive;
    Arena arena, scratch;
    Derived *made;
} Attempt;

static void attempt(void *context) {
    Attempt *self = context;
    self->made = NEW(&self->arena, Derived);
    *self->made = (Derived){*self->derivation,
                            .kernel = self->derive(&self->arena, &self->scratch, self->derivation)};
}

/* Two threads may both add the same one, which does no harm. */
const Function *derived_kernel(DerivedKernels *kernels, Error *error, const Derivation *derivation,
                               Deriver *derive) {
    int versions = 0;
    for (const Derived *known = atomic_load(&kernels->latest); known; known = known->next) {
        if (known->derivation.kernels[0] != derivation->kernels[0] ||
            known->derivation.pass != derivation->pass)
            continue;
        if (memcmp(&known->derivation, derivation, sizeof *derivation) == 0)
            return known->kernel;
        versions++;
    }
    if (versions >= (derivation->pass == FOR_SHAPES ? MOST_FOR_SHAPES : MOST_VERSIONS) &&
        derivation->pass != LK_LAYOUT)
        return NULL;
    if (kernels->admits && !kernels->admits(kernels->context, derivation))
        return NULL;

    Attempt self = {derivation, derive, {.error = error}, .scratch = {.error = error}};
    FloatMode mode = float_mode_enter(LK_MATH_STRICT); /* as when source is compiled */
    lk_status status = error_try(error, attempt, &self);
    float_mode_restore(mode);
    arena_free(&self.scratch);
    if (status) {
        arena_free(&self.arena);
        error_rethrow(error);
    }
    self.made->arena = self.arena;
    self.made->next = atomic_load(&kernels->latest);
    while (!atomic_compare_exchange_weak(&kernels->latest, &self.made->next, self.made))
        continue;
    return self.made->kernel;
}

void derived_kernels_free(DerivedKernels *kernels,
                          void (*forget)(void *context, const Function *kernel), void *context) {
    for (Derived *derived = kernels->latest, *next = NULL; derived; derived = next) {
        next = derived->next;
        if (derived->kernel)
            forget(context, derived->kernel);
        Arena arena = derived->arena;
        arena_free(&arena);
    }
}
