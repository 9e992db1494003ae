#include "ir/idioms/rewrite.h"

Forms forms_of(const Function *kernel) {
    const Rewrite *rewrite = kernel->rewrite;
    if (!has_rewrite(kernel))
        return (Forms){{kernel}, 1};
    return (Forms){{kernel, rewrite->start, rewrite->finish, rewrite->terms},
                   rewrite->terms ? 4 : 3};
}
