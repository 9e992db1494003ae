#include "ir/simplify.h"

#include "ir/rebuild.h"
#include "ir/verify.h"

enum { MOST_ROUNDS = 12 };

/* Changes whenever a round achieves something. */
static void add_to_signature(Node *node, void *signature) {
    *(uint64_t *)signature = *(uint64_t *)signature * 31 + (uint64_t)node->op;
}

Function *simplify(Arena *arena, Function *kernel) {
    uint64_t before = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        straighten(arena, kernel);
        join_branches(arena, kernel);
        kernel = rebuild(arena, kernel, NULL, NULL);
        remove_dead_code(arena, kernel);
        uint64_t after = 0;
        function_visit(kernel, add_to_signature, &after);
        if (after == before)
            break;
        before = after;
    }
    verify(arena, kernel, "simplify");
    return kernel;
}
