/* Both are ready-made, from bindings/wasm, but for a description of the plans. The names in that
 * are the language's, which need no escaping. */
#include "export/script.h"

#include <ctype.h>

#include "export/parts.h"

typedef bool PortAt(const lk_plan *plan, int index, lk_port *port);

static const char *as_url(Arena *arena, const char *name) {
    Text text = {.arena = arena};
    for (; *name; name++)
        if (isascii(*name) && (isalnum((unsigned char)*name) || *name == '_' || *name == '-'))
            text_add(&text, "%c", *name);
        else
            text_add(&text, "%%%02X", (unsigned char)*name);
    return text_string(&text);
}

static void describe_ports(Text *text, const char *title, const lk_plan *plan, PortAt *port_at) {
    lk_port port = {.size = sizeof port};
    text_add(text, "      %s: [\n", title);
    for (int i = 0; port_at(plan, i, &port); i++) {
        text_add(text, "        { name: '%s', type: '%s', rank: %d%s", port.name,
                 lk_type_name(port.type), port.rank, port.streamed ? ", streamed: true" : "");
        for (size_t byte = 0; port.default_value && byte < lk_type_size(port.type); byte++)
            text_add(text, "%s%d", byte ? ", " : ", defaultBytes: [",
                     ((const unsigned char *)port.default_value)[byte]);
        text_add(text, "%s },\n", port.default_value ? "]" : "");
    }
    text_add(text, "      ],\n");
}

const char *write_script(const Export *job) {
    Text text = {.arena = job->arena};
    text_add(&text,
             "// Exported by Lockstep " LK_VERSION ".\n"
             "const EXPORTED = {\n  wasm: new URL('./%s.wasm', import.meta.url),\n  plans: [\n",
             as_url(job->arena, job->options.name));
    FOR_EACH (plan, job->program->plans) {
        text_add(&text, "    {\n      name: '%s',\n", lk_plan_name(plan));
        describe_ports(&text, "parameters", plan, lk_plan_parameter);
        describe_ports(&text, "results", plan, lk_plan_result);
        text_add(&text, "    },\n");
    }
    text_add(&text, "  ],\n};\n\n%s", read_whole(job->arena, part_path(job, "loader.mjs")).data);
    return text_string(&text);
}

static void declare_ports(Text *text, const lk_plan *plan, bool are_results) {
    lk_port port = {.size = sizeof port};
    text_add(text, "    %s: {\n", are_results ? "results" : "values");
    for (int i = 0; (are_results ? lk_plan_result : lk_plan_parameter)(plan, i, &port); i++) {
        const char *type = lk_type_name(port.type);
        text_add(text, "      %s%s: ", port.name, port.default_value && !are_results ? "?" : "");
        if (!are_results)
            text_add(text, "%s;\n", port.rank ? "ArrayArgument" : "Scalar");
        else if (!port.rank)
            text_add(text, "Scalars['%s'];\n", type);
        else
            text_add(text, "Rows['%s']%.*s;\n", type, 2 * (port.rank - 1), "[][][][][][][]");
    }
    text_add(text, "    };\n");
}

const char *write_declarations(const Export *job) {
    Text text = {.arena = job->arena};
    text_add(&text, "%s\nexport interface Plans {\n",
             read_whole(job->arena, part_path(job, "interface.d.mts")).data);
    FOR_EACH (plan, job->program->plans) {
        text_add(&text, "  %s: {\n", lk_plan_name(plan));
        declare_ports(&text, plan, false);
        declare_ports(&text, plan, true);
        text_add(&text, "  };\n");
    }
    text_add(&text,
             "}\n\n/** Fetches and starts the module. */\n"
             "export default function load(options?: LoadOptions): Promise<Program<Plans>>;\n");
    return text_string(&text);
}
