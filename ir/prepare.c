#include "ir/prepare.h"

#include "ir/access.h"
#include "ir/idioms/recognise.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "ir/variants.h"

/* Simplifying both lays conditions bare, and takes harmless reads out of their branches. */
static Function *simplest_form(Arena *arena, Arena *scratch, Function *kernel) {
    kernel = anchor_edge_reads(scratch, kernel);
    return rebuild(arena, anchor_edge_reads(scratch, simplify(scratch, kernel)), NULL, NULL);
}

static void add_access_maps(Arena *arena, Arena *scratch, Function *kernel) {
    find_access_maps(arena, kernel);
    remove_dead_code(scratch, kernel);
}

Function *prepare_kernel(Arena *arena, Arena *scratch, Function *written) {
    if (written->math == LK_MATH_FAST)
        fuse_multiplies(arena, written);
    Function *kernel = simplest_form(arena, scratch, duplicate(scratch, written));
    kernel->written = written;
    find_variants(arena, scratch, kernel);
    add_access_maps(arena, scratch, kernel);
    kernel->rewrite = find_rewrite(arena, scratch, kernel);
    FOR_EACH (variant, kernel->variants)
        variant->kernel->rewrite = find_rewrite(arena, scratch, variant->kernel);
    return kernel;
}

Function *prepare_derived(Arena *arena, Arena *scratch, Function *kernel) {
    kernel = simplest_form(arena, scratch, kernel);
    add_access_maps(arena, scratch, kernel);
    return kernel;
}
