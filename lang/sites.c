/* Notes where a plan's loops and calls of plans are, and what is in scope there. */
#include "lang/checker.h"

/* Symbols are gone once the program is compiled. Each is copied once, when a site first sees it. */
static const Declared *declared_in_scope(Checker *checker) {
    const Declared *latest = NULL, **link = &latest;
    Symbol *symbol = checker->symbols;
    for (; symbol && !symbol->declared; symbol = symbol->earlier) {
        Declared *declared = NEW(checker->builder->arena, Declared);
        *declared =
            (Declared){symbol->name, symbol->offset, symbol->value, .array = symbol->view.array};
        memcpy(declared->fill, symbol->view.fill, sizeof declared->fill);
        *link = symbol->declared = declared;
        link = &declared->earlier;
    }
    *link = symbol ? symbol->declared : NULL;
    return latest;
}

Site *new_site(Checker *checker, const Token *token) {
    if (!in_plan(checker))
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
