/* The command line: what it may hold, and its reading. */
#pragma once

#include "cli/formats/colours.h"
#include "lockstep.h"

/* The groups of options, of which each command takes some. */
typedef enum OptionGroup {
    TAKES_FILE = 1 << 0,      /* FILE, and how it is compiled and scheduled */
    TAKES_PLAN = 1 << 1,      /* --plan */
    TAKES_TWO_PLANS = 1 << 2, /* PLAN_A PLAN_B, or --versus */
    TAKES_VALUES = 1 << 3,    /* NAME=VALUE, and how long and how often to run with them */
    TAKES_OUTPUTS = 1 << 4,   /* --out and its colours */
    TAKES_LISTING = 1 << 5,   /* --print */
    TAKES_PROFILING = 1 << 6, /* --trace and --roofline */
    TAKES_RANKS = 1 << 7,     /* --halo */
    TAKES_ANYTHING = 1 << 8,  /* what every command takes */
    TAKES_EXPORT = 1 << 9,    /* FILE, how it is compiled, and --into */
    TAKES_SOURCE = TAKES_FILE | TAKES_EXPORT,
    TAKES_TARGET = TAKES_LISTING | TAKES_EXPORT
} OptionGroup;

typedef struct Options Options;

typedef struct Command {
    const char *name, *purpose;
    unsigned takes; /* a set of OptionGroup */
    bool (*perform)(const Options *options);
} Command;

typedef struct Assignment {
    char *name;
    const char *value;
} Assignment;

typedef struct Assignments {
    Assignment *items;
    int count;
} Assignments;

struct Options {
    const Command *command; /* null where --help or --version has been answered */
    const char *file;
    const char *plans[2]; /* the second is for two plans; a null first one is the file's last */
    Assignments values, outputs;
    Options *versus; /* these again, with what follows --versus; or null */
    const char **defines;

    lk_engine_options engine;
    lk_compile_options compile;
    lk_run_options run;
    int repeat, halo;
    bool json;
    Colouring colouring;
    int frame_rate; /* of animations */

    bool print;
    lk_listing listing;
    const char *target, *into;
    const char *trace_path, *roofline_path;
};

/* `commands` ends in one without a name. The options must be freed even after a fault. */
bool options_parse(int count, char **words, const Command *commands, Options *options);
void options_free(Options *options);
