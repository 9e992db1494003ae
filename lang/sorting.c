/* `sort` and `argsort`: a merge sort that is written in the language, and so runs on every backend.
 */
#include "lang/compile.h"
#include "lang/formula.h"

/* A cell makes a block of 16 neighbours in the result. It finds by bisection how many of the
 * elements before those come from each of its two runs, so no cell waits for another. */
static const char SORT[] =
    "fn precedes(a: key, b: key) -> bool { return a < b | (b != b & a == a); }\n"
    "kernel sort_blocks(a: key[rows, n] clamp) -> (key[16], i32[16])\n"
    "    over (row: rows, block: (n - 1) / 16 + 1) {\n"
    "    var keys: key[16];\n"
    "    var order: i32[16];\n"
    "    for i in 0..16 { (keys[i], order[i]) = (a[row, 16 * block + i], 16 * block + i); }\n"
    "    for pass in 0..8 {\n"
    "        for parity in 0..2 {\n"
    "            for pair in 0..8 {\n"
    "                let (i, j) = (2 * pair + parity, min(2 * pair + parity + 1, 15));\n"
    "                let turns = order[j] < n & precedes(keys[j], keys[i]);\n"
    "                let (p, q, s, t) = (keys[i], keys[j], order[i], order[j]);\n"
    "                (keys[i], keys[j]) = (turns ? q : p, turns ? p : q);\n"
    "                (order[i], order[j]) = (turns ? t : s, turns ? s : t);\n"
    "            }\n"
    "        }\n"
    "    }\n"
    "    return (keys, order);\n"
    "}\n"
    "kernel sort_runs(k: key[rows, blocks, 16] clamp, o: i32[rows, blocks, 16] clamp, n: i32, run: "
    "i32)\n"
    "    -> (key[16], i32[16]) over (row: rows, block: blocks) {\n"
    "    let start = 16 * (block & -(2 * run));\n"
    "    let middle = start + min(16 * run, n - start);\n"
    "    let end = middle + min(16 * run, n - middle);\n"
    "    let before = 16 * block - start;\n"
    "    var (i, limit) = (start + max(before - (end - middle), 0), min(start + before, middle));\n"
    "    while i < limit {\n"
    "        let left = i + (limit - i) / 2;\n"
    "        let right = middle - left + start + before - 1;\n"
    "        let is_past = precedes(k[row, right / 16, right % 16], k[row, left / 16, left % "
    "16]);\n"
    "        (i, limit) = (is_past ? i : left + 1, is_past ? left : limit);\n"
    "    }\n"
    "    var j = middle - i + start + before;\n"
    "    var (p, q) = (k[row, i / 16, i % 16], k[row, j / 16, j % 16]);\n"
    "    var keys: key[16];\n"
    "    var order: i32[16];\n"
    "    for t in 0..16 {\n"
    "        let is_right = i >= middle | (j < end & precedes(q, p));\n"
    "        let taken = is_right ? j : i;\n"
    "        (keys[t], order[t]) = (is_right ? q : p, o[row, taken / 16, taken % 16]);\n"
    "        let next = k[row, (taken + 1) / 16, (taken + 1) % 16];\n"
    "        (i, j) = (i + i32(!is_right), j + i32(is_right));\n"
    "        (p, q) = (is_right ? p : next, is_right ? next : q);\n"
    "    }\n"
    "    return (keys, order);\n"
    "}\n"
    "kernel sort_join(k: key[rows, blocks, 16], o: i32[rows, blocks, 16], n: i32) -> (key, i32)\n"
    "    over (row: rows, i: n) {\n"
    "    return (k[row, i / 16, i % 16], o[row, i / 16, i % 16]);\n"
    "}\n"
    "plan sort(a: key[rows, n]) -> (keys, order) {\n"
    "    var (k, o) = sort_blocks(a);\n"
    "    var run = 1;\n"
    "    while run <= (n - 1) / 16 {\n"
    "        (k, o) = sort_runs(k, o, n, run);\n"
    "        run *= 2;\n"
    "    }\n"
    "    let (keys, order) = sort_join(k, o, n);\n"
    "}\n";

static const Function *sort_for(Module *module, Type type) {
    if (!module->sorts[type]) {
        const char *text = text_format(module->scratch, "%stype key = %s;", SORT, type_name(type));
        FunctionList functions =
            compile_source(module->arena, module->scratch, text, strlen(text),
                           (CompileOptions){"<sort>", module->math, .is_built_in = true});
        module->sorts[type] = functions.items[functions.count - 1];
    }
    return module->sorts[type];
}

Item sort_item(Checker *checker, const Token *name, Item array, bool gives_order) {
    Builder *builder = checker->builder;
    Type type = item_type(array), key = type == LK_F16 ? LK_F32 : type == LK_BOOL ? LK_U8 : type;
    if (type_is_complex(type))
        FAIL(checker, name->place, "%s has no order, so it cannot be sorted; take abs(...) first",
             type_name(type));
    array = own_array(checker, cast_item(checker, name, key, array), "sort");
    int rank = item_rank(array);
    Node *shape[MOST_AXES] = {0}, *rows = build_number(builder, LK_I32, 1);
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = build_extent(builder, array.view.array, axis);
        rows = axis < rank - 1 ? build_binary(builder, OP_MUL, rows, shape[axis]) : rows;
    }
    builder->place = name->place;
    if (rank != 2)
        array =
            realise(checker, reshape_item(checker, array, (Node *[]){rows, shape[rank - 1]}, 2));
    Item sorted =
        call_function_with(checker, sort_for(checker->module, key), NULL, &array.view.array)
            .parts[gives_order];
    sorted = rank == 2 ? sorted : reshape_item(checker, sorted, shape, rank);
    return gives_order ? sorted : cast_item(checker, name, type, sorted);
}
