/* Runs the server benchmarks that the argument names, or all of them. */
#include <string.h>

#include "bench/server/measure.h"

int main(int count, char **arguments) {
    bool sharing = count == 1 || strcmp(arguments[1], "sharing") == 0;
    bool compiling = count == 1 || strcmp(arguments[1], "compiling") == 0;
    require(sharing || compiling, "the benchmarks are 'sharing' and 'compiling'");
    if (sharing)
        bench_sharing();
    if (compiling)
        bench_compiling();
    return 0;
}
