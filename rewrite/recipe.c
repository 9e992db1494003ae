#include "rewrite/recipe.h"

#include "rewrite/folding.h"
#include "rewrite/normal_form.h"
#include "rewrite/search.h"

static void note_loop(Node *node, void *found) {
    *(bool *)found |= op_is(node->op, REPEATS);
}

const Recipe *find_recipe(Arena *arena, Arena *scratch, const Function *kernel) {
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
    Recipe *recipe = NEW(arena, Recipe);
    *recipe = (Recipe){pattern->kind, .axis = pattern->axis};
    if (pattern->kind == SEARCH_PER_SLOT) {
        recipe->obstacle = derive_search(arena, scratch, &origins, pattern, recipe);
        return recipe;
    }
    Folding folding;
    recipe->obstacle = read_folding(scratch, &origins, pattern, &folding);
    if (!recipe->obstacle)
        derive_folded(arena, scratch, &folding, recipe);
    return recipe;
}

Forms forms_of(const Function *kernel) {
    const Recipe *recipe = kernel->recipe;
    if (!is_mendable(kernel))
        return (Forms){{kernel}, 1};
    return (Forms){{kernel, recipe->start, recipe->finish, recipe->terms}, recipe->terms ? 4 : 3};
}
