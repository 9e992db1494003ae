/* Runs the cases of .lk files: test_conformance [--webgpu | --opengl | --large] FILE... */
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/file_tests.h"

static int check_file(void *checker, Arena *arena, const Source *file) {
    (void)arena;
    return check_source(checker, file);
}

int main(int argc, char **argv) {
    bool opengl = argc > 1 && strcmp(argv[1], "--opengl") == 0;
    Checker checker = {test_engine(opengl ? "OpenGL" : NULL), .opengl = opengl,
                       .webgpu = opengl || (argc > 1 && strcmp(argv[1], "--webgpu") == 0)};
    if (!checker.engine)
        return EXIT_FAILURE;
    checker.takes_turns = !getenv("LOCKSTEP_THOROUGH");
    checker.enlarges = argc > 1 && strcmp(argv[1], "--large") == 0;
    int first = 1 + (checker.webgpu || checker.enlarges);
    int status = run_file_tests(check_file, &checker, argv + first, argc - first);
    lk_engine_free(checker.engine);
    return status;
}
