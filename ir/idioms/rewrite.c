#include "ir/idioms/rewrite.h"

Forms forms_of(const Function *kernel) {
    const Rewrite *rewrite = kernel->rewrite;
    if (!has_rewrite(kernel))
        return (Forms){{kernel}, 1};
    return (Forms){{kernel, rewrite->start, rewrite->finish, rewrite->terms},
                   rewrite->terms ? 4 : 3};
}

int64_t rewrite_line(const Rewrite *rewrite, const Box *domain) {
    int64_t cells = 1;
    for (int axis = 0; axis < MAX_RANK; axis++)
        cells = capped_product(cells, is_line_axis(rewrite, axis) ? domain->high[axis] : 1);
    return cells;
}
