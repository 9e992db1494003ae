#include "lang/compile.h"

#include "base/text.h"
#include "lang/checker.h"
#include "lang/imports.h"

static void apply_define(Module *module, const char *define) {
    Error *error = module->arena->error;
    const char *equals = strchr(define, '=');
    if (!equals)
        error_throw(error, LK_ERROR_USAGE, NOWHERE,
                    "the definition '%s' must have the form NAME=VALUE", define);
    const char *name = arena_string(module->scratch, define, (size_t)(equals - define));
    Global *global = find_global(module, name);
    if (!global || global->declaration->kind > DECLARE_CONSTANT) {
        Spelling spelling = {.wrong = name};
        FOR_EACH (other, module->globals)
            if (other->declaration->kind <= DECLARE_CONSTANT)
                spelling_consider(&spelling, other->declaration->named.name->text);
        error_throw(
            error, LK_ERROR_COMPILE, NOWHERE,
            "cannot override '%s': the program has no constant or type alias of that name%s", name,
            spelling_advice(&spelling));
    }
    const char *origin = text_format(module->scratch, "-D %s", name);
    global->override = parse_value(
        module->arena, source_new(module->arena, origin, equals + 1, strlen(equals + 1)));
    if (global->declaration->kind == DECLARE_TYPE && global->override->kind != EXPRESSION_NAME)
        error_throw(error, LK_ERROR_COMPILE, global->override->place,
                    "'%s' is a type alias, so its value must be a type, such as f64", name);
}

static void check_definition(Module *module, Global *global) {
    const Token *name = global->declaration->named.name;
    Builder builder = builder_new(module->scratch, name->text, name->place, true, module->math);
    Checker checker = {module, &builder, .global = global};
    if (global->declaration->kind == DECLARE_TYPE)
        find_type(&checker, name->text);
    else
        check_constant(&checker, global, name->place);
}

FunctionList compile_source(Arena *arena, Arena *scratch, const char *text, size_t length,
                            CompileOptions options) {
    Module module = {arena, scratch, options.math, .is_built_in = options.is_built_in};
    /* The IR keeps the names and messages of the syntax tree. */
    DeclarationList declarations =
        read_program(arena, source_new(arena, options.name, text, length), &options);
    FOR_EACH (declaration, declarations)
        PUSH(scratch, module.globals, (Global){.declaration = declaration});
    index_globals(&module);
    for (int i = 0; i < options.define_count; i++)
        apply_define(&module, options.defines[i]);

    FunctionList functions = {0};
    FOR_EACH (global, module.globals) {
        if (global->declaration->kind >= DECLARE_KERNEL)
            PUSH(arena, functions, check_callable(&module, global));
        else if (global->declaration->kind != DECLARE_FUNCTION)
            check_definition(&module, global);
    }
    FOR_EACH (global, module.globals)
        if (global->state == UNCHECKED)
            check_unused_function(&module, global);
    return functions;
}
