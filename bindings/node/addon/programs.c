/* The engine, and compiling. */
#include "programs.h"

#include "convert.h"
#include "handles.h"

#include <pthread.h>
#include <stdlib.h>

lk_engine *shared_engine(napi_env env) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static lk_engine *engine;
    pthread_mutex_lock(&lock);
    lk_engine_options options = {sizeof options, .compile_first = true};
    lk_status status = engine ? LK_OK : lk_engine_create(&options, &engine);
    pthread_mutex_unlock(&lock);
    return succeeded(env, status) ? engine : NULL;
}

lk_plan *find_plan(napi_env env, napi_value program, napi_value name) {
    Handle *handle = handle_expect(env, program, HANDLE_PROGRAM);
    if (!handle)
        return NULL;
    char *text = type_of(env, name) == napi_string ? to_text(env, name, NULL) : NULL;
    lk_plan *plan = NULL;
    lk_status status = lk_program_plan(handle->object, text, &plan);
    free(text);
    return succeeded(env, status) ? plan : NULL;
}

/* Null-terminated. */
static void free_texts(char **texts) {
    for (char **text = texts; text && *text; text++)
        free(*text);
    free(texts);
}

static char **to_texts(napi_env env, napi_value array) {
    uint32_t count = length_of(env, array);
    char **texts = calloc(count + 1, sizeof *texts);
    for (uint32_t i = 0; texts && i < count; i++) {
        if (!(texts[i] = to_text(env, element(env, array, i), NULL))) {
            free_texts(texts);
            return NULL;
        }
    }
    return texts;
}

typedef struct {
    napi_env env;
    napi_value function;
    char *text; /* of the last import */
} Importer;

/* What the function throws stays pending, and takes the place of the compiler's error. */
static const char *find_import(void *context, const char *path, size_t *length) {
    Importer *importer = context;
    napi_value found = call_with_text(importer->env, importer->function, path);
    free(importer->text);
    importer->text =
        type_of(importer->env, found) == napi_string ? to_text(importer->env, found, length) : NULL;
    return importer->text;
}

napi_value js_compile(napi_env env, napi_callback_info info) {
    Arguments given = arguments_of(env, info);
    size_t length = 0;
    char *source = to_text(env, given.at[0], &length), *name = to_text(env, given.at[1], NULL);
    char **defines = to_texts(env, given.at[3]);
    Importer importer = {env, given.at[4], NULL};
    lk_compile_options options = {
        .size = sizeof options,
        .name = name,
        .math = to_number(env, given.at[2]) != 0 ? LK_MATH_STRICT : LK_MATH_FAST,
        .defines = (const char *const *)defines,
        .define_count = (int)length_of(env, given.at[3]),
        .find_import = type_of(env, given.at[4]) == napi_function ? find_import : NULL,
        .context = &importer,
        .read_imports = to_number(env, given.at[4]) != 0,
    };
    lk_engine *engine = source && name && defines ? shared_engine(env) : NULL;
    lk_program *program = NULL;
    napi_value result = NULL;
    if (engine && succeeded(env, lk_compile(engine, source, length, &options, &program)))
        handle_adopt(env, HANDLE_PROGRAM, program, &result);
    free(importer.text);
    free_texts(defines);
    free(name);
    free(source);
    return result;
}

static napi_value describe_ports(napi_env env, const lk_plan *plan,
                                 bool (*port_at)(const lk_plan *, int, lk_port *)) {
    napi_value ports = new_array(env);
    lk_port port = {.size = sizeof port};
    for (int i = 0; port_at(plan, i, &port); i++) {
        napi_value item = new_object(env);
        napi_set_named_property(env, item, "name", from_text(env, port.name));
        napi_set_named_property(env, item, "type", from_text(env, lk_type_name(port.type)));
        napi_set_named_property(env, item, "rank", from_number(env, port.rank));
        if (port.default_value)
            napi_set_named_property(env, item, "default",
                                    from_scalar(env, port.type, port.default_value));
        if (port.streamed)
            napi_set_named_property(env, item, "streamed", from_bool(env, true));
        napi_set_element(env, ports, i, item);
    }
    return ports;
}

napi_value js_plans(napi_env env, napi_callback_info info) {
    Handle *program = handle_expect(env, arguments_of(env, info).at[0], HANDLE_PROGRAM);
    napi_value plans = new_array(env);
    lk_plan *plan = NULL;
    for (int i = 0; program && (plan = lk_program_plan_at(program->object, i)); i++) {
        napi_value item = new_object(env);
        napi_set_named_property(env, item, "name", from_text(env, lk_plan_name(plan)));
        napi_set_named_property(env, item, "parameters",
                                describe_ports(env, plan, lk_plan_parameter));
        napi_set_named_property(env, item, "results", describe_ports(env, plan, lk_plan_result));
        napi_set_element(env, plans, i, item);
    }
    return plans;
}
