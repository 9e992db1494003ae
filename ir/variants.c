#include "ir/variants.h"

#include "base/numbers.h"
#include "ir/access.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"

enum { LARGEST_WITH_VARIANTS = 4000 }; /* nodes */

/* Each leaves more for the later ones to find. */
static Function *(*const PASSES[])(Arena *, const Function *) = {
    make_floats_whole,
    name_boundaries,
    divide_by_shifting,
};

void require(Builder *builder, Node **requirement, Node *condition) {
    *requirement =
        *requirement ? build_binary(builder, OP_AND, *requirement, condition) : condition;
}

Function *with_requirement(Arena *arena, Function *copy, Node *requirement) {
    if (!requirement)
        return NULL;
    Builder builder = builder_resume(arena, copy);
    require(&builder, &copy->requirement, requirement);
    return node_is_whole(copy->requirement, 0) ? NULL : simplify(arena, copy);
}

typedef struct Search {
    Arena *arena, *scratch;
    Function *original;
} Search;

/* Parts the requirement from the kernel, whose setup block runs far more often. */
static void add_variant(const Search *search, const Function *found) {
    Function test = *found;
    test.body = (Block){0};
    Function *kernel = rebuild(search->scratch, found, NULL, NULL);
    kernel->requirement = NULL;
    remove_dead_code(search->scratch, kernel);
    kernel = rebuild(search->arena, kernel, NULL, NULL);
    find_access_maps(search->arena, kernel);
    remove_dead_code(search->scratch, kernel);
    PUSH(search->arena, search->original->variants,
         (Variant){rebuild(search->arena, &test, NULL, NULL), kernel});
}

/* With and without each pass, so that one wrong guess does not cost the others. */
static void add_variants(const Search *search, const Function *kernel, int first_pass) {
    for (int pass = first_pass; pass < COUNT_OF(PASSES); pass++) {
        const Function *found = PASSES[pass](search->scratch, kernel);
        if (!found)
            continue;
        add_variants(search, found, pass + 1);
        add_variant(search, found);
    }
}

void find_variants(Arena *arena, Arena *scratch, Function *kernel) {
    if (block_size(&kernel->body) <= LARGEST_WITH_VARIANTS)
        add_variants(&(Search){arena, scratch, kernel}, kernel, 0);
}
