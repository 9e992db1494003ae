#include "ir/idioms/recognise.h"

#include "ir/idioms/folding.h"
#include "ir/idioms/normal_form.h"
#include "ir/idioms/search.h"

static void note_loop(Node *node, void *found) {
    *(bool *)found |= op_is(node->op, REPEATS);
}

const Rewrite *find_rewrite(Arena *arena, Arena *scratch, const Function *kernel) {
    bool has_loop = false;
    block_visit(&kernel->body, note_loop, &has_loop);
    if (!has_loop || kernel->node_count > LARGEST_RECOGNISED)
        return NULL;
    Origins origins = find_origins(scratch, kernel);
    const Function *normal = normal_form(scratch, &origins);
    if (normal != kernel)
        origins = find_origins(scratch, normal);
    PatternList patterns = find_patterns(scratch, &origins);
    if (!patterns.count || patterns.items->kind == ROW_PER_LANE)
        return NULL;

    const Pattern *pattern = patterns.items;
    Rewrite *rewrite = NEW(arena, Rewrite);
    *rewrite = (Rewrite){pattern->kind, .axis = pattern->axis};
    if (pattern->kind == SEARCH_PER_SLOT) {
        rewrite->obstacle = derive_search(arena, scratch, &origins, pattern, rewrite);
        return rewrite;
    }
    Folding folding;
    rewrite->obstacle = read_folding(scratch, &origins, pattern, &folding);
    if (!rewrite->obstacle)
        derive_folded(arena, scratch, &folding, rewrite);
    return rewrite;
}
