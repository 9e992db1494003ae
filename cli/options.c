/* The command line. One table gives each option's name, meaning, help and effect. */
#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/array.h"
#include "cli/fault.h"
#include "cli/memory.h"

typedef struct Flag Flag;

/* Each stores the value, and returns false for one that the flag does not take. */
typedef bool Setter(const Flag *flag, const char *value, Options *options);

struct Flag {
    const char *name;
    const char *value; /* as the help shows it, with | between choices; null for a switch */
    OptionGroup group;
    Setter *set;
    size_t detail; /* for the setter: the offset of a field, or an optimisation */
    const char *help;
    const char *expected; /* what a value must be, where `value` does not say */
};

/* ---- Values ---------------------------------------------------------------------------------- */

static void *field(const Flag *flag, Options *options) {
    return (char *)options + flag->detail;
}

static bool set_switch(const Flag *flag, const char *value, Options *options) {
    (void)value;
    return *(bool *)field(flag, options) = true;
}

static bool set_disabled(const Flag *flag, const char *value, Options *options) {
    (void)value;
    options->run.disabled |= (unsigned)flag->detail;
    return true;
}

static bool set_text(const Flag *flag, const char *value, Options *options) {
    *(const char **)field(flag, options) = value;
    return *value != '\0';
}

static bool set_count(const Flag *flag, const char *value, Options *options) {
    char *end = NULL;
    long count = strtol(value, &end, 10);
    *(int *)field(flag, options) = (int)count;
    return *end == '\0' && count >= 1 && count <= INT_MAX;
}

/* The choices stand in the order of the field's enumeration. */
static bool set_choice(const Flag *flag, const char *value, Options *options) {
    const char *choice = flag->value;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncmp(choice, value, length) == 0) {
            *(unsigned *)field(flag, options) = index;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return false;
}

static bool set_listing(const Flag *flag, const char *value, Options *options) {
    return options->print = set_choice(flag, value, options);
}

static bool set_lanes(const Flag *flag, const char *value, Options *options) {
    const int *lanes = field(flag, options);
    return set_count(flag, value, options) && (*lanes == 4 || *lanes == 8 || *lanes == 16);
}

/* Browsers slow down an animation that is much faster than a screen. */
static bool set_frame_rate(const Flag *flag, const char *value, Options *options) {
    return set_count(flag, value, options) && options->frame_rate <= 60;
}

static bool set_seconds(const Flag *flag, const char *value, Options *options) {
    char *end = NULL;
    double seconds = *(double *)field(flag, options) = strtod(value, &end);
    return *end == '\0' && seconds > 0 && isfinite(seconds);
}

static bool set_bytes(const Flag *flag, const char *value, Options *options) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit)
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
    if (end[unit != NULL] != '\0' || !(bytes >= 1 && bytes < 0x1p63))
        return false;
    *(uint64_t *)field(flag, options) = (uint64_t)bytes;
    return true;
}

static bool set_tile(const Flag *flag, const char *value, Options *options) {
    enum { AXES = sizeof options->run.tile / sizeof *options->run.tile };
    int *extents = field(flag, options);
    lk_view tile;
    if (!shape_parse(value, &tile) || tile.rank > AXES)
        return false;
    for (int i = 0; i < tile.rank; i++) {
        int64_t extent = tile.shape[tile.rank - 1 - i];
        if (extent > INT_MAX)
            return false;
        extents[i] = (int)extent;
    }
    return true;
}

static bool set_range(const Flag *flag, const char *value, Options *options) {
    Colouring *colouring = field(flag, options);
    char *colon = NULL, *end = NULL;
    colouring->low = strtod(value, &colon);
    if (colon == value || *colon != ':')
        return false;
    colouring->high = strtod(colon + 1, &end);
    return end != colon + 1 && *end == '\0' && isfinite(colouring->low) &&
           isfinite(colouring->high) && colouring->low != colouring->high;
}

/* A name ends at the first =, so that a path may hold more. */
static bool is_assignment(const char *word) {
    const char *equals = strchr(word, '=');
    return equals && equals != word && equals[1] != '\0';
}

static bool add_assignment(Assignments *list, const char *word) {
    if (!is_assignment(word))
        return false;
    size_t length = strcspn(word, "=");
    char *name = allocate(length + 1, "the command line", "");
    if (!name)
        return false;
    memcpy(name, word, length);
    list->items[list->count++] = (Assignment){name, word + length + 1};
    return true;
}

static bool set_output(const Flag *flag, const char *value, Options *options) {
    return add_assignment(field(flag, options), value);
}

static bool set_define(const Flag *flag, const char *value, Options *options) {
    (void)flag;
    options->defines[options->compile.define_count++] = value;
    return is_assignment(value);
}

/* ---- The table ------------------------------------------------------------------------------- */

#define AT(member) offsetof(Options, member)
#define COUNT "a whole number above 0"
#define OFF(name, optimisation, help)                                                              \
    {name, NULL, TAKES_FILE, set_disabled, optimisation, help, NULL}

static const Flag flags[] = {
    {"out", "NAME=PATH", TAKES_OUTPUTS, set_output, AT(outputs),
     "write a result to a .npy, .h5, .nc or .png file", NULL},
    {"checkpoint", "PATH", TAKES_OUTPUTS, set_text, AT(run.checkpoint),
     "save the run in this file, and resume from it", NULL},
    {"checkpoint-every", "S", TAKES_OUTPUTS, set_seconds, AT(run.checkpoint_every),
     "the seconds between saves; default: 60", "a number of seconds above 0"},
    {"plan", "NAME", TAKES_PLAN, set_text, AT(plans), "a plan or kernel; default: the last plan",
     NULL},
    {"backend", "cpu|webgpu|reference|auto", TAKES_FILE, set_choice, AT(run.backend),
     "default: cpu", NULL},
    {"threads", "N", TAKES_ANYTHING, set_count, AT(engine.threads),
     "default: the cores this process may use", COUNT},
    {"math", "fast|strict", TAKES_SOURCE, set_choice, AT(compile.math),
     "strict is IEEE arithmetic as written; default: fast", NULL},
    {"repeat", "N", TAKES_VALUES, set_count, AT(repeat), "run N times, and report the median",
     COUNT},
    {"timeout", "S", TAKES_VALUES, set_seconds, AT(run.timeout), "stop a run after S seconds",
     "a number of seconds above 0"},
    {"define", "NAME=VALUE", TAKES_SOURCE, set_define, 0, "override a const or a type alias", NULL},
    {"json", NULL, TAKES_ANYTHING, set_switch, AT(json), "print one JSON object, and nothing else",
     NULL},
    {"colours", "viridis|grey", TAKES_OUTPUTS, set_choice, AT(colouring.map),
     "a picture's colour map; default: viridis", NULL},
    {"range", "LOW:HIGH", TAKES_OUTPUTS, set_range, AT(colouring),
     "the values at its ends; default: the extremes", "two different numbers, as in 0:1"},
    {"fps", "N", TAKES_OUTPUTS, set_frame_rate, AT(frame_rate),
     "an animation's frames a second; default: 20", "a whole number from 1 to 60"},
    {"print", "ir|llvm|asm|wgsl|graph", TAKES_LISTING, set_listing, AT(listing),
     "print the plan's compiled kernels", NULL},
    {"target", "TRIPLE[:CPU]", TAKES_TARGET, set_text, AT(target),
     "print or export them for another machine", NULL},
    {"into", "DIR", TAKES_EXPORT, set_text, AT(into), "the folder to export into", NULL},
    {"versus", NULL, TAKES_TWO_PLANS, NULL, 0, "what follows it is for the second run alone", NULL},
    {"trace", "PATH", TAKES_PROFILING, set_text, AT(trace_path),
     "write a profile's threads, for Perfetto", NULL},
    {"roofline", "PATH", TAKES_PROFILING, set_text, AT(roofline_path),
     "write a profile's roofline, as SVG", NULL},
    {"halo", "ROWS", TAKES_RANKS, set_count, AT(halo),
     "the deepest halo; default: from a share's size", COUNT},
    {"perf-map", NULL, TAKES_FILE, set_switch, AT(engine.perf_map),
     "name compiled kernels for Linux perf", NULL},
    {"memory-limit", "BYTES", TAKES_FILE, set_bytes, AT(engine.memory_limit),
     "refuse a plan that needs more, such as 4G", "a size, such as 512M or 4G"},
    {"no-cache", NULL, TAKES_FILE, set_switch, AT(engine.no_cache), "keep no compiled code on disk",
     NULL},
    {"cache-path", "PATH", TAKES_FILE, set_text, AT(engine.cache_path), "keep it in this folder",
     NULL},
    {"adapter", "INDEX|NAME", TAKES_ANYTHING, set_text, AT(engine.adapter),
     "a GPU, by its index or a part of its name", NULL},
    {"gpu-in-flight", "N", TAKES_FILE, set_count, AT(engine.gpu_in_flight),
     "the most command buffers in flight", COUNT},
    {"lanes", "4|8|16", TAKES_FILE, set_lanes, AT(run.lanes),
     "32-bit lanes in a vector; default: the host's", NULL},
    {"grain", "CELLS", TAKES_FILE, set_count, AT(run.grain), "the fewest cells worth a thread",
     COUNT},
    {"tile", "SHAPE", TAKES_FILE, set_tile, AT(run.tile), "a tile's extents, such as 64x512",
     "a shape of up to four axes, such as 64x512"},
    {"tile-depth", "N", TAKES_FILE, set_count, AT(run.tile_depth),
     "kernel calls that a tile runs in a row", COUNT},
    OFF("no-time-tiling", LK_TIME_TILING, "take one step at a time over the whole grid"),
    OFF("no-fusion", LK_FUSION, "keep producers apart from their consumers"),
    OFF("no-in-place", LK_IN_PLACE, "never update an array in place"),
    OFF("no-neighbour-waits", LK_NEIGHBOUR_WAITS, "wait for the whole pass before the next"),
    OFF("no-row-groups", LK_ROW_GROUPS, "compute one row at a time"),
    OFF("no-streaming-stores", LK_STREAMING_STORES, "always store through the cache"),
    OFF("no-padding", LK_PADDING, "keep rows dense in memory"),
    OFF("no-rewrites", LK_REWRITES, "run scatter-shaped kernels as written"),
    OFF("no-inline", LK_INLINE, "never merge two kernels into one"),
    OFF("no-specialise", LK_SPECIALISE, "compile in no small extent or literal argument"),
    OFF("no-unroll", LK_UNROLL, "keep a small axis of a domain as an axis"),
    OFF("no-invert", LK_INVERT, "log every emit to an array, even to a known place"),
    OFF("no-layout", LK_LAYOUT, "store every array in C order"),
    OFF("no-speculation", LK_SPECULATION, "wait at each convergence test"),
    OFF("no-skewing", LK_SKEWING, "use only tiles that overlap"),
};

enum { FLAGS = sizeof flags / sizeof *flags };

/* What getopt_long() returns. A flag gives FIRST_FLAG plus its index. */
enum { WORD = 1, HELP = 'h', DEFINE = 'D', NO_VALUE = ':', VERSION = 256, FIRST_FLAG };

/* ---- Help ------------------------------------------------------------------------------------ */

static bool takes(const Command *command, OptionGroup group) {
    return !command || group == TAKES_ANYTHING || (command->takes & group);
}

static void print_command(const Command *command) {
    printf("  %s %s%s%s%s%s [options]\n      %s\n", program_invocation_short_name, command->name,
           takes(command, TAKES_SOURCE) ? " FILE" : "",
           takes(command, TAKES_TWO_PLANS) ? " [PLAN_A [PLAN_B]]" : "",
           takes(command, TAKES_VALUES) ? " [NAME=VALUE]..." : "",
           takes(command, TAKES_OUTPUTS) ? " [--out NAME=PATH]..." : "", command->purpose);
}

static void print_flag(const Flag *flag) {
    char usage[64];
    snprintf(usage, sizeof usage, "%s--%s %s", flag->set == set_define ? "-D, " : "", flag->name,
             flag->value ? flag->value : "");
    printf("  %-25s %s\n", usage, flag->help);
}

/* For one command, or for all if it is null. */
static void print_help(const Command *commands, const Command *chosen) {
    puts("Usage:");
    unsigned groups = TAKES_ANYTHING;
    for (const Command *command = commands; command->name; command++)
        if (!chosen || command == chosen) {
            print_command(command);
            groups |= command->takes;
        }
    if (groups & TAKES_VALUES)
        puts("\nA value is a number, or a .npy, HDF5, netCDF or PNG file. FILE:NAME picks a "
             "variable.");
    puts("\nOptions:");
    for (const Flag *flag = flags; flag < flags + FLAGS; flag++)
        if (groups & flag->group)
            print_flag(flag);
    print_flag(&(Flag){.name = "help", .help = "print this, for all commands or for one"});
    print_flag(&(Flag){.name = "version", .help = "print the version"});
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct Reader {
    const Command *commands;
    Options *options;
    bool given[FLAGS], help, version;
    bool is_second, is_past_versus; /* it is reading for the second run; and where it has got to */
    int shared_values;              /* that came before --versus */
} Reader;

static bool read_command(const Reader *reader, const char *word) {
    for (const Command *command = reader->commands; command->name; command++)
        if (strcmp(command->name, word) == 0) {
            reader->options->command = command;
            return true;
        }
    return USAGE_FAULT("there is no command '%s'", word);
}

/* Takes a word that is not an option, as the first thing that is still missing. */
static bool read_word(const Reader *reader, const char *word) {
    Options *options = reader->options;
    const Command *command = options->command;
    if (!command)
        return read_command(reader, word);
    if (takes(command, TAKES_SOURCE) && !options->file)
        options->file = word;
    else if (takes(command, TAKES_TWO_PLANS) && !options->plans[1] && !strchr(word, '='))
        options->plans[options->plans[0] != NULL] = word;
    else if (!takes(command, TAKES_VALUES))
        return USAGE_FAULT("%s does not take '%s'", command->name, word);
    else if (!add_assignment(&options->values, word))
        return USAGE_FAULT("expected NAME=VALUE, not '%s'", word);
    return true;
}

static bool read_flag(Reader *reader, const Flag *flag, const char *value) {
    reader->given[flag - flags] = true;
    if (!flag->set) {
        reader->shared_values = reader->options->values.count;
        return reader->is_past_versus ? USAGE_FAULT("--versus is given twice")
                                      : (reader->is_past_versus = true);
    }
    return flag->set(flag, value, reader->options) ||
           USAGE_FAULT("--%s takes %s, not '%s'", flag->name,
                       flag->expected ? flag->expected : flag->value, value);
}

static const Flag *define_flag(void) {
    const Flag *flag = flags;
    while (flag->set != set_define)
        flag++;
    return flag;
}

/* `word` is the last that getopt_long() has finished with. */
static bool read_item(Reader *reader, int item, const char *word) {
    if (reader->is_past_versus && !reader->is_second && item != HELP)
        return true;
    switch (item) {
    case WORD: return read_word(reader, optarg);
    case HELP: return reader->help = true;
    case VERSION: return reader->version = true;
    case DEFINE: return read_flag(reader, define_flag(), optarg);
    case NO_VALUE: return USAGE_FAULT("%s needs a value", word);
    default:
        if (item >= FIRST_FLAG)
            return read_flag(reader, &flags[item - FIRST_FLAG], optarg);
        if (optopt >= VERSION || optopt == HELP)
            return USAGE_FAULT("%.*s takes no value", (int)strcspn(word, "="), word);
        return optopt ? USAGE_FAULT("there is no option -%c", optopt)
                      : USAGE_FAULT("there is no option %s", word);
    }
}

/* Goes on after a fault, so that a later --json still shapes its message. */
static bool read_all(Reader *reader, int count, char **words) {
    struct option known[FLAGS + 3] = {{"help", no_argument, NULL, HELP},
                                      {"version", no_argument, NULL, VERSION}};
    for (int i = 0; i < FLAGS; i++)
        known[i + 2] = (struct option){
            flags[i].name, flags[i].value ? required_argument : no_argument, NULL, FIRST_FLAG + i};
    bool valid = true;
    optind = 0;
    for (int item; (item = getopt_long(count, words, "-:hD:", known, NULL)) != -1;)
        valid &= read_item(reader, item, words[optind - 1]);
    for (int i = optind; i < count; i++)
        valid &= (reader->is_past_versus && !reader->is_second) || read_word(reader, words[i]);
    return valid;
}

static bool is_complete(const Reader *reader) {
    const Options *options = reader->options;
    const Command *command = options->command;
    if (!command)
        return USAGE_FAULT("expected a command, as in: %s run FILE", program_invocation_short_name);
    for (int i = 0; i < FLAGS; i++)
        if (reader->given[i] && !takes(command, flags[i].group))
            return USAGE_FAULT("%s does not take --%s", command->name, flags[i].name);
    if (takes(command, TAKES_SOURCE) && !options->file)
        return USAGE_FAULT("%s needs a .lk file", command->name);
    if (takes(command, TAKES_TWO_PLANS) && !options->plans[1] && !reader->is_past_versus)
        return USAGE_FAULT("%s needs the names of two plans, or --versus", command->name);
    if (options->run.checkpoint_every && !options->run.checkpoint)
        return USAGE_FAULT("--checkpoint-every needs --checkpoint");
    if (options->run.checkpoint && options->repeat > 1)
        return USAGE_FAULT("a run with --checkpoint cannot have --repeat");
    if (takes(command, TAKES_EXPORT) && !options->into)
        return USAGE_FAULT("%s needs a folder, as in --into DIR", command->name);
    return !options->target || options->print || options->into ||
           USAGE_FAULT("--target needs --print");
}

/* A value after --versus takes the place of one of its name before. */
static void drop_replaced(Assignments *values, int shared) {
    int kept = 0;
    for (int i = 0; i < values->count; i++) {
        bool is_replaced = false;
        for (int later = shared; i < shared && later < values->count; later++)
            is_replaced |= strcmp(values->items[i].name, values->items[later].name) == 0;
        if (is_replaced)
            free(values->items[i].name);
        else
            values->items[kept++] = values->items[i];
    }
    values->count = kept;
}

static bool parse(int count, char **words, const Command *commands, Options *options,
                  bool is_second) {
    size_t room = (size_t)count + 1;
    *options = (Options){
        .values.items = allocate(room * sizeof(Assignment), "the command line", ""),
        .outputs.items = allocate(room * sizeof(Assignment), "the command line", ""),
        .defines = (const char **)allocate(room * sizeof(char *), "the command line", ""),
        .frame_rate = 20,
        .engine = {sizeof options->engine, .compile_first = true},
        .compile = {sizeof options->compile, .read_imports = true},
        .run = {sizeof options->run, .keep_checkpoint = true},
    };
    if (!options->values.items || !options->outputs.items || !options->defines)
        return false;
    Reader reader = {.commands = commands, .options = options, .is_second = is_second};
    if (!read_all(&reader, count, words))
        return false;
    drop_replaced(&options->values, reader.shared_values);
    if (reader.is_past_versus && !is_second && !reader.help) {
        options->versus = allocate(sizeof *options, "the command line", "");
        bool is_read = options->versus && parse(count, words, commands, options->versus, true);
        options->json |= options->versus && options->versus->json;
        if (!is_read)
            return false;
    }
    options->run.repeats = options->repeat;
    options->repeat += !options->repeat;
    options->compile.name = options->file;
    options->compile.defines = options->defines;
    if (reader.help)
        print_help(commands, options->command);
    else if (reader.version)
        printf("lockstep %s\n", lk_version());
    else
        return is_complete(&reader);
    options->command = NULL;
    return true;
}

bool options_parse(int count, char **words, const Command *commands, Options *options) {
    return parse(count, words, commands, options, false);
}

static void free_assignments(Assignments *list) {
    for (int i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
}

void options_free(Options *options) {
    free_assignments(&options->values);
    free_assignments(&options->outputs);
    free((void *)options->defines);
    if (options->versus)
        options_free(options->versus);
    free(options->versus);
}
