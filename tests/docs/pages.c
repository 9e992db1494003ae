/* Runs the examples in Markdown pages, each page in a scratch folder of its own.
 *
 * An `lk` block must compile, unless it is marked `lk faulty`. If its first line is `// NAME.lk`,
 * it is saved under that name. In a `console` block, a line that starts with `$ ` is a command, and
 * each line after it must match a line of its output, in order; `...` matches anything. The command
 * must succeed, unless those lines speak of an error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/file_tests.h"
#include "tests/support/files.h"

typedef struct Page {
    Arena *arena;
    const Source *file;
    const char *block; /* the start of the one being checked */
    int faults;
} Page;

typedef struct Output {
    const char *text;
    int status; /* -1 after a signal */
} Output;

static Output shell(Arena *arena, const char *command) {
    FILE *pipe = popen(text_format(arena, "exec 2>&1\n%s", command), "r");
    if (!pipe)
        error_throw(arena->error, LK_ERROR_USAGE, NOWHERE, "cannot start a shell");
    const char *text = stream_read(arena, pipe);
    int status = pclose(pipe);
    return (Output){text, WIFEXITED(status) ? WEXITSTATUS(status) : -1};
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool at_line_end(const char *text) {
    return *text == '\0' || *text == '\n';
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool line_matches(const char *pattern, const char *line) {
    for (; !starts_with(pattern, "..."); pattern++, line++) {
        if (at_line_end(pattern) || *pattern != *line)
            return at_line_end(pattern) && at_line_end(line);
    }
    for (; !line_matches(pattern + 3, line); line++)
        if (at_line_end(line))
            return false;
    return true;
}

/* The first line of `shown` that the output lacks, or null. */
static const char *missing_line(const char *shown, const char *output) {
    for (; *shown; shown = next_line(shown)) {
        if (at_line_end(shown) || starts_with(shown, "...\n"))
            continue;
        while (*output && !line_matches(shown, output))
            output = next_line(output);
        if (!*output)
            return shown;
        output = next_line(output);
    }
    return NULL;
}

static void check_command(Page *page, const char *command, const char *shown) {
    Output output = shell(page->arena, command);
    const char *missing = missing_line(shown, output.text);
    if (!missing && (strstr(shown, "error") ? output.status > 0 : output.status == 0))
        return;
    Place place = {page->file, (int)(page->block - page->file->text)};
    fprintf(stderr, "%s:%d: $ %s\n%sexit status %d\n", page->file->name, place_position(place).line,
            command, output.text, output.status);
    if (missing)
        fprintf(stderr, "no line matches: %.*s\n", (int)strcspn(missing, "\n"), missing);
    page->faults++;
}

static void check_console(Page *page, const char *line) {
    while (*line) {
        const char *shown = next_line(line);
        while (*shown && shown - line > 2 && shown[-2] == '\\')
            shown = next_line(shown);
        const char *end = shown;
        while (*end && !starts_with(end, "$ "))
            end = next_line(end);
        line += starts_with(line, "$ ") ? 2 : 0;
        check_command(page, arena_string(page->arena, line, (size_t)(shown - line - 1)),
                      arena_string(page->arena, shown, (size_t)(end - shown)));
        line = end;
    }
}

static void check_program(Page *page, const char *source, bool faulty) {
    size_t length = starts_with(source, "// ") ? strcspn(source + 3, " /\n") : 0;
    const char *name = arena_string(page->arena, source + 3, length);
    if (strstr(name, ".lk"))
        file_write(page->arena, name, source);
    file_write(page->arena, "block.lk", source);
    check_command(page, "lockstep check block.lk", faulty ? "block.lk:...: error: ...\n" : "");
}

static void check_blocks(Page *page) {
    for (const char *line = page->file->text; *line; line = next_line(line)) {
        const char *end = starts_with(line, "```") ? strstr(line, "\n```") : NULL;
        if (!end)
            continue;
        end++;
        page->block = line;
        const char *body =
            arena_string(page->arena, next_line(line), (size_t)(end - next_line(line)));
        if (starts_with(line, "```lk"))
            check_program(page, body, starts_with(line, "```lk faulty"));
        else if (starts_with(line, "```console"))
            check_console(page, body);
        line = end;
    }
}

static void need(Arena *arena, bool done, const char *what) {
    if (!done)
        error_throw(arena->error, LK_ERROR_USAGE, NOWHERE, "cannot %s", what);
}

static int check_page(void *context, Arena *arena, const Source *file) {
    (void)context;
    char folder[] = BUILD_DIR "/page-XXXXXX";
    char *home = getcwd(arena_alloc(arena, FILENAME_MAX), FILENAME_MAX);
    need(arena,
         home && mkdtemp(folder) && chdir(folder) == 0 && symlink(BUILD_DIR, "build") == 0 &&
             symlink(SOURCE_DIR "/examples", "examples") == 0,
         "make a scratch folder");
    Page page = {.arena = arena, .file = file};
    setenv("PATH", text_format(arena, "build:%s", getenv("PATH")), true);
    check_blocks(&page);
    shell(arena, "rm -rf ./*");
    need(arena, chdir(home) == 0 && rmdir(folder) == 0, "remove the scratch folder");
    return page.faults;
}

int main(int argc, char **argv) {
    return run_file_tests(check_page, NULL, argv + 1, argc - 1);
}
