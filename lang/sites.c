/* Notes where a plan's loops, statements and calls of plans are, and what is in scope there. */
#include "ir/compose.h"
#include "lang/checker.h"

static void note_fills(Declared *declared, const Modes *modes) {
    for (int axis = 0; modes && axis < MOST_AXES; axis++) {
        const Edge *edges = modes->of[axis];
        for (int side = 0; side <= (edges[0].fill.real != edges[1].fill.real ||
                                    edges[0].fill.imaginary != edges[1].fill.imaginary);
             side++) {
            declared->fill[axis + side * HIGH_FILLS] = edges[side].fill.real;
            declared->fill[axis + side * HIGH_FILLS + IMAGINARY_FILLS] = edges[side].fill.imaginary;
        }
    }
}

/* Symbols are gone once the program is compiled. Each is copied once, when a site first sees it. */
static const Declared *declared_in_scope(Checker *checker) {
    Arena *arena = checker->builder->arena;
    const Declared *latest = NULL, **link = &latest;
    Symbol *symbol = checker->symbols;
    for (; symbol && !symbol->declared; symbol = symbol->earlier) {
        Declared *declared = NEW(arena, Declared);
        *declared = (Declared){symbol->name, symbol->offset, symbol->number.real,
                               .array = symbol->view.array};
        note_fills(declared, symbol->view.modes);
        *link = symbol->declared = declared;
        link = &declared->earlier;
        if (!symbol->number.imaginary)
            continue;
        *link = declared = NEW(arena, Declared);
        *declared = (Declared){text_format(arena, "%s.im", symbol->name), symbol->offset,
                               .scalar = symbol->number.imaginary};
        link = &declared->earlier;
    }
    *link = symbol ? symbol->declared : NULL;
    return latest;
}

Site *new_site(Checker *checker, const Token *token) {
    if (!in_plan(checker) || checker->module->is_built_in)
        return NULL;
    Arena *arena = checker->builder->arena;
    Site *site = NEW(arena, Site);
    *site = (Site){token->place.offset, declared_in_scope(checker),
                   .statement_start = checker->statement_start,
                   .arguments_start = checker->builder->function->node_count};
    FOR_EACH (array, checker->named_arrays)
        PUSH(arena, site->named_before, *array);
    return site;
}

void begin_statement(Checker *checker) {
    checker->statement_start = checker->builder->function->node_count;
    checker->named_arrays.count = 0;
}

void note_named_array(Checker *checker, Array *array) {
    FOR_EACH (named, checker->named_arrays)
        if (*named == array)
            return;
    if (in_plan(checker))
        PUSH(checker->module->scratch, checker->named_arrays, array);
}

static void note_work(Node *node, void *does_work) {
    *(bool *)does_work |= node->call && node->op != OP_MOVE && node->op != OP_SITE;
}

void check_with_site(Checker *checker, const Statement *statement,
                     void (*check)(Checker *, const Statement *)) {
    Site *site = new_site(checker, statement->token);
    Block *block = checker->builder->block;
    Node *before = block->last;
    Node *start = site ? compose_operation(checker->builder, OP_SITE, NULL, 0) : NULL;
    begin_statement(checker);
    check(checker, statement);
    if (!start)
        return;
    start->site = site;
    bool does_work = false;
    block_visit(&(Block){.first = start}, note_work, &does_work);
    if (does_work)
        return;
    /* Statements on scalars take no time, and a branch of those alone can be taken both ways. */
    *(before ? &before->next : &block->first) = start->next;
    block->last = start->next ? block->last : before;
}
