/* Scopes, the names of types, and the limits on inlining. */
#include <stdlib.h>

#include "base/numbers.h"
#include "lang/checker.h"

enum {
    LARGEST_INLINED = 1 << 18, /* operations in one kernel or plan */
    MOST_WORK = 1 << 23        /* expressions in the program, each counted wherever it is inlined */
};

static const char *global_name(const Global *global) {
    return global->declaration->named.name->text;
}

static int compare_globals(const void *a, const void *b) {
    const Global *first = *(Global *const *)a, *second = *(Global *const *)b;
    int order = strcmp(global_name(first), global_name(second));
    return order ? order : (first > second) - (first < second);
}

void index_globals(Module *module) {
    Global **sorted = module->by_name = NEW_ARRAY(module->scratch, Global *, module->globals.count);
    for (int i = 0; i < module->globals.count; i++)
        sorted[i] = &module->globals.items[i];
    qsort((void *)sorted, (size_t)module->globals.count, sizeof(Global *), compare_globals);
    for (int i = 1; i < module->globals.count; i++) {
        if (strcmp(global_name(sorted[i]), global_name(sorted[i - 1])) != 0)
            continue;
        Place place = sorted[i]->declaration->named.name->place;
        Place first = sorted[i - 1]->declaration->named.name->place;
        bool is_imported = first.source != place.source;
        error_throw(module->arena->error, LK_ERROR_COMPILE, place,
                    "'%s' is already declared, on line %d%s%s", global_name(sorted[i]),
                    place_position(first).line, is_imported ? " of " : "",
                    is_imported ? first.source->name : "");
    }
}

static int compare_name(const void *name, const void *global) {
    return strcmp(name, global_name(*(Global *const *)global));
}

Global *find_global(const Module *module, const char *name) {
    Global **found =
        (Global **)bsearch(name, (const void *)module->by_name, (size_t)module->globals.count,
                           sizeof(Global *), compare_name);
    return found ? *found : NULL;
}

static int bucket_of(const Checker *checker, const char *name) {
    unsigned hash = 0;
    while (*name)
        hash = hash * 31 + (unsigned char)*name++;
    return (int)(hash % COUNT_OF(checker->buckets));
}

Symbol *find_symbol(const Checker *checker, const char *name) {
    Symbol *symbol = checker->buckets[bucket_of(checker, name)];
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = symbol->hidden;
    return symbol;
}

Symbol *declare(Checker *checker, const Token *name, Symbol symbol) {
    Symbol **bucket = &checker->buckets[bucket_of(checker, name->text)];
    symbol.name = name->text;
    symbol.offset = name->place.offset;
    Node *parts[] = {symbol.number.real, symbol.number.imaginary};
    for (int i = 0; i < 2 && parts[i] && in_plan(checker); i++)
        parts[i]->is_named |= op_is(parts[i]->op, PURE);
    symbol.block_depth = checker->block_depth;
    symbol.earlier = checker->symbols;
    symbol.hidden = *bucket;
    Symbol *declared = arena_copy(checker->module->scratch, &symbol, sizeof symbol);
    if (!token_is(name, "_"))
        checker->symbols = *bucket = declared;
    return declared;
}

void leave_scope(Checker *checker, Symbol *mark) {
    for (; checker->symbols != mark; checker->symbols = checker->symbols->earlier) {
        const Symbol *symbol = checker->symbols;
        if (symbol->unread)
            FAIL(checker, symbol->unread->place,
                 "this declares a new '%s' that is never read, and the outer array '%s' keeps its "
                 "old value; to change that, declare it with 'var' and write '%s = ...;' here",
                 symbol->name, symbol->name, symbol->name);
        checker->buckets[bucket_of(checker, symbol->name)] = symbol->hidden;
    }
}

void fail_unknown(const Checker *checker, const Token *name, const char *what) {
    Spelling spelling = {.wrong = name->text};
    for (const Symbol *symbol = checker->symbols; symbol; symbol = symbol->earlier)
        spelling_consider(&spelling, symbol->name);
    FOR_EACH (global, checker->module->globals)
        spelling_consider(&spelling, global_name(global));
    consider_built_ins(&spelling);
    for (int type = 0; type < TYPE_COUNT; type++)
        spelling_consider(&spelling, type_name((Type)type));
    if (spelling.best && token_is(name, spelling.best))
        FAIL(checker, name->place, "'%s' cannot be used here: expected a %s", name->text, what);
    FAIL(checker, name->place, "unknown %s '%s'%s", what, name->text, spelling_advice(&spelling));
}

Type find_type(Checker *checker, const char *name) {
    Global *alias = find_global(checker->module, name);
    if (!alias || alias->declaration->kind != DECLARE_TYPE) {
        int type = 0;
        while (type < TYPE_COUNT && strcmp(name, type_name((Type)type)) != 0)
            type++;
        return (Type)type;
    }
    const Named *named = &alias->declaration->named;
    if (alias->state == CHECKING)
        FAIL(checker, named->name->place, "the type '%s' is defined in terms of itself", name);
    if (alias->state == UNCHECKED) {
        alias->state = CHECKING;
        descend(checker, named->name->place);
        alias->type =
            check_type(checker, alias->override ? alias->override->token : named->type.name);
        ascend(checker);
        alias->state = CHECKED;
    }
    return alias->type;
}

Type check_type(Checker *checker, const Token *name) {
    Type type = find_type(checker, name->text);
    if (type != ANY_TYPE)
        return type;
    Spelling spelling = {.wrong = name->text};
    FOR_EACH (global, checker->module->globals)
        if (global->declaration->kind == DECLARE_TYPE)
            spelling_consider(&spelling, global_name(global));
    for (int known = 0; known < TYPE_COUNT; known++)
        spelling_consider(&spelling, type_name((Type)known));
    FAIL(checker, name->place,
         "unknown type '%s' (the types are f32, f64, i32, u32, i64, u64, f16, i8, u8, i16, u16, "
         "c64, c128 and bool)%s",
         name->text, spelling_advice(&spelling));
}

void descend(Checker *checker, Place place) {
    Module *module = checker->module;
    const Function *function = checker->builder->function;
    checker->builder->place = place;
    if (++module->depth > LONGEST_CHAIN + DEEPEST_NESTING)
        FAIL(checker, place,
             "this is nested too deeply, with the functions and constants that lead to it");
    if (++module->work > MOST_WORK || function->node_count > LARGEST_INLINED)
        FAIL(checker, function->place,
             "'%s' is too large once its functions are inlined: the limit is %d operations",
             function->name, LARGEST_INLINED);
}

void ascend(Checker *checker) {
    checker->module->depth--;
}
