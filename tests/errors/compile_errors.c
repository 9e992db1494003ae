/* Checks that faulty programs are rejected in the right place with the right words.
 *
 * Blank lines divide a file into programs. Each is compiled after the first, which is sound and
 * holds what they share. A comment under the faulty line has a caret in the fault's column, and
 * then the phrases, between bars, that the message must hold. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tests/support/check.h"
#include "tests/support/file_tests.h"

static const char *find_caret(const char *text) {
    for (const char *comment = text; (comment = strstr(comment + 1, "\n//"));) {
        const char *caret = comment + 3 + strspn(comment + 3, " ");
        if (*caret == '^')
            return caret;
    }
    return NULL;
}

static const char *missing_phrase(Arena *arena, const char *cause, const char *caret) {
    char *phrases = arena_string(arena, caret + 1, strcspn(caret + 1, "\n"));
    for (char *phrase; (phrase = strsep(&phrases, "|"));) {
        phrase[strlen(phrase) - (phrases != NULL)] = '\0';
        if (!strstr(cause, phrase + 1))
            return text_format(arena, "the message lacks \"%s\"", phrase + 1);
    }
    return NULL;
}

static const char *wrong_error(Arena *arena, const Source *program, lk_status status) {
    const char *caret = find_caret(program->text);
    if (!caret)
        return "there is no caret";
    if (status != LK_ERROR_COMPILE)
        return text_format(arena, "the status is %s", lk_status_name(status));
    Position marked = place_position((Place){program, (int)(caret - program->text)});
    int line = 0;
    int column = 0;
    const char *cause = lk_last_error_cause(&line, &column);
    if (line != marked.line - 1 || column != marked.column)
        return "the error is not at the caret";
    const char *head =
        text_format(arena, "%s:%d:%d: error: %s\n", program->name, line, column, cause);
    const char *tail = text_format(arena, "\n  %*s", column, "^");
    if (strncmp(lk_last_error(), head, strlen(head)) != 0 || !strstr(lk_last_error(), tail))
        return "the message does not show the place";
    return missing_phrase(arena, cause, caret);
}

static int check_file(void *engine, Arena *arena, const Source *file) {
    const char *shared_end = strstr(file->text, "\n\n");
    int faults = shared_end ? 0 : 1;
    for (const char *start = shared_end, *end; start; start = end) {
        end = strstr(start + 2, "\n\n");
        int length = end ? (int)(end - start) : (int)strlen(start);
        Source program = {"faulty.lk",
                          .text = text_format(arena, "%.*s%.*s", (int)(shared_end - file->text),
                                              file->text, length, start)};
        lk_compile_options options = {.size = sizeof options, .name = program.name};
        lk_program *compiled = NULL;
        lk_status status =
            lk_compile(engine, program.text, strlen(program.text), &options, &compiled);
        lk_program_free(compiled);
        const char *wrong = wrong_error(arena, &program, status);
        if (wrong)
            fprintf(stderr, "%s:%d: %s:\n%s\n", file->name,
                    place_position((Place){file, (int)(start + 2 - file->text)}).line, wrong,
                    status == LK_OK ? "" : lk_last_error());
        faults += wrong != NULL;
    }
    return faults;
}

int main(int argc, char **argv) {
    lk_engine *engine = test_engine(NULL);
    if (!engine)
        return EXIT_FAILURE;
    int status = run_file_tests(check_file, engine, argv + 1, argc - 1);
    lk_engine_free(engine);
    return status;
}
