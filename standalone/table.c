#include "standalone/table.h"

#include "base/numbers.h"

/* FNV-1a, a word at a time, with a shift that lets high bits reach low ones. */
static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x100000001B3);
    return hash ^ hash >> 29;
}

uint64_t kernel_identity(const lk_program *program, const Function *kernel) {
    for (int i = 0; i < program->kernels.count; i++)
        if (program->kernels.items[i] == kernel)
            return (uint64_t)i + 1;
    for (const Derived *known = atomic_load(&program->derived.latest); kernel && known;
         known = known->next)
        if (known->kernel == kernel)
            return derivation_identity(program, &known->derivation);
    return 0;
}

uint64_t derivation_identity(const lk_program *program, const Derivation *derivation) {
    uint64_t hash = mix(UINT64_C(0xCBF29CE484222325), derivation->pass);
    for (int i = 0; i < COUNT_OF(derivation->kernels); i++)
        hash = mix(hash, kernel_identity(program, derivation->kernels[i]));
    for (int i = 0; i < COUNT_OF(derivation->facts); i++)
        hash = mix(hash, (unsigned char)derivation->facts[i]);
    return hash;
}
