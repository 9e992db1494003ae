/* The way from the start of a plan to one of its sites, and how a resumed run takes it.
 *
 * A checkpoint has only the values that the source names. Whatever else the compiler carries past
 * the site is made again on the way there, so the compiler is free to change what that is. */
#pragma once

#include "ir/site.h"

/* What is done with a node that the way passes. */
typedef enum Treatment {
    OFF_ROUTE,
    SKIPPED,
    RESTORED, /* from the checkpoint, or by the setup block */
    REPEATED  /* it follows from the restored ones, or is part of the statement under way */
} Treatment;

typedef struct Route {
    NodeList nests;        /* from the outermost, with the site's own node last */
    Treatment *treatments; /* by node id */
} Route;

/* Has no nests if the plan has no site at this offset, or if it cannot be resumed there. */
Route find_route(Arena *arena, const Function *plan, uint64_t offset, bool is_called);

static inline const Node *route_end(const Route *route) {
    return route->nests.items[route->nests.count - 1];
}

/* The block of a nest that leads to the next. */
static inline const Block *route_block(const Route *route, const Function *plan, int depth) {
    return depth ? route->nests.items[depth]->home : &plan->body;
}
