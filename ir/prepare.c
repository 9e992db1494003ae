#include "ir/prepare.h"

#include "ir/access.h"
#include "ir/emits.h"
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

void drop_launch_checks(Function *kernel) {
    Node *node = kernel->setup.first;
    kernel->setup.first = kernel->setup.last = NULL;
    for (Node *next = NULL; node; node = next) {
        next = node->next;
        if (node->op != OP_ASSERT)
            block_append(&kernel->setup, node);
    }
}

static void find_launch_checks(Arena *scratch, Function *written) {
    const uint64_t *sources = find_scalar_sources(scratch, written);
    const Lowering *lowering = written->lowering;
    FOR_EACH_NODE (node, written->setup) {
        written->checks_launch |= node->op == OP_ASSERT;
        for (int i = 0; node->op == OP_ASSERT && i < node->count; i++)
            written->checked_scalars |= sources[node->arguments[i]->id];
    }
    if (!lowering)
        return;
    written->checks_launch |= lowering->thin || lowering->keys.count;
    written->checked_scalars |= lowering->thin ? sources[lowering->is_thin->id] : 0;
    FOR_EACH (key, lowering->keys)
        written->checked_scalars |= sources[key->value->id];
}

Function *prepare_kernel(Arena *arena, Arena *scratch, Function *written) {
    if (written->math == LK_MATH_FAST)
        fuse_multiplies(arena, written);
    find_launch_checks(scratch, written);
    Function *kernel = duplicate(scratch, written);
    drop_launch_checks(kernel);
    kernel = simplest_form(arena, scratch, kernel);
    kernel->written = written;
    note_emits(kernel, written);
    bool is_as_user_wrote = !written->is_built_in && !kernel_sweeps(written);
    if (is_as_user_wrote)
        find_variants(arena, scratch, kernel);
    add_access_maps(arena, scratch, kernel);
    if (!is_as_user_wrote)
        return kernel;
    kernel->rewrite = find_rewrite(arena, scratch, kernel);
    FOR_EACH (variant, kernel->variants)
        variant->kernel->rewrite = find_rewrite(arena, scratch, variant->kernel);
    return kernel;
}

Function *prepare_derived(Arena *arena, Arena *scratch, Function *kernel) {
    decide_guarded_tests(scratch, kernel);
    kernel = simplest_form(arena, scratch, kernel);
    add_access_maps(arena, scratch, kernel);
    return kernel;
}
