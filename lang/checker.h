/* What the parts of the checker share. It checks types and builds IR in one walk of the syntax
 * tree, and inlines every function where it is called. */
#pragma once

#include "base/spelling.h"
#include "ir/compose.h"
#include "ir/site.h"
#include "lang/syntax.h"

/* As a wanted type: none in particular. */
#define ANY_TYPE ((Type)TYPE_COUNT)

/* A longer chain of `else if` or `?:` becomes a flat list of tests, each with an exit, so that no
 * pass or backend meets nesting as deep as the chain is long. */
enum { LONGEST_NESTED_CHAIN = 16 };

/* An array with the boundary modes that its name gives it. */
typedef struct View {
    Array *array;
    Boundary boundary[MAX_RANK];
    Node *fill[MAX_RANK];
} View;

/* What an expression comes to: a scalar, an array, or else a tuple of any length. */
typedef struct Item {
    Node *scalar;
    View view;
    bool is_fresh; /* the array has no name, so it need not be copied */
    struct Item *parts;
    int count;
    Place place;
} Item;

typedef struct Symbol {
    const char *name;
    const char *fixed; /* what it is, if it cannot be assigned: "a parameter" */
    Node *value;       /* a scalar, or its variable */
    View view;         /* or an array or collector */
    int block_depth;
    int offset;               /* of its name */
    const Declared *declared; /* once a site has seen it */
    const Token *unread;      /* its name, while it hides an outer array and has not been read */
    struct Symbol *earlier;
    struct Symbol *hidden; /* by this one, in the same bucket of the scope's table */
} Symbol;

typedef struct Constant {
    bool adapts; /* it is then i64 or f64 */
    Type type;
    int rank;
    int64_t shape[MAX_RANK];
    LIST(Scalar) elements;
    const Expression *inexact; /* a division in it that left a remainder */
} Constant;

/* A declaration, and how far the checker has got with it. */
typedef struct Global {
    Declaration *declaration;
    enum { UNCHECKED, CHECKING, CHECKED } state;
    Type type; /* of an alias */
    Expression *override;
    Constant constant;
    Function *function;
    bool was_called;  /* while it was being checked */
    bool is_foreseen; /* foresee_result() is at work on it */
} Global;

typedef struct Module {
    Arena *arena;   /* for what outlasts the compile */
    Arena *scratch; /* for the rest */
    lk_math math;
    LIST(Global) globals;
    Global **by_name;       /* sorted */
    FunctionList built_ins; /* the kernels made for operations on whole arrays */
    int depth;              /* of the checker's own recursion */
    int64_t work;           /* expressions checked so far */
} Module;

/* A number that has no type yet, as an i64 or f64. */
typedef struct Untyped {
    Node *value;
    const Expression *inexact;
    bool is_literal; /* or a constant's name, with or without a sign */
} Untyped;

/* One function, kernel or plan body. An inlined function has its own, with the caller's builder. */
typedef struct Checker {
    Module *module;
    Builder *builder;
    Global *global;
    Symbol *symbols; /* the latest in scope */
    Symbol *buckets[64];
    Node *break_target, *continue_target, *return_target;
    bool has_break;
    LIST(Item) returned; /* where `return` puts each value: a variable, or a local array */
    int block_depth;
    bool in_extent;         /* constants that overflow are then an error */
    int statement_start;    /* see Site */
    ArrayList named_arrays; /* by a plan's statement so far */
} Checker;

#define FAIL(checker, place, ...)                                                                  \
    error_throw((checker)->module->arena->error, LK_ERROR_COMPILE, place, __VA_ARGS__)

static inline bool in_plan(const Checker *checker) {
    return checker->global->declaration->kind == DECLARE_PLAN;
}

static inline bool in_setup(const Checker *checker) {
    return checker->builder->block == &checker->builder->function->setup;
}

/* ---- names.c ---- */

void index_globals(Module *module);
Global *find_global(const Module *module, const char *name);
Symbol *find_symbol(const Checker *checker, const char *name);
Symbol *declare(Checker *checker, const Token *name, Symbol symbol);
/* Forgets the symbols declared since `mark` was the latest. */
void leave_scope(Checker *checker, Symbol *mark);
_Noreturn void fail_unknown(const Checker *checker, const Token *name, const char *what);
/* ANY_TYPE if the name is not a type's. */
Type find_type(Checker *checker, const char *name);
Type check_type(Checker *checker, const Token *name);
/* Counts a step down into the tree, and stops a program that inlining makes too large or deep. */
void descend(Checker *checker, Place place);
void ascend(Checker *checker);

/* ---- constants.c ---- */

const Constant *check_constant(Checker *checker, Global *global, Place use);
/* The constant that a name stands for here, or null. */
const Constant *find_constant(Checker *checker, const Expression *name);
Scalar check_default(Module *module, Global *global, Expression *value, Type type);
/* A constant array as a table of this type. */
Array *constant_table(Checker *checker, const Constant *constant, const Expression *name,
                      Type type);

/* ---- untyped.c ---- */

/* Whether an expression is made of literals and untyped constants, and so takes the type wanted. */
bool adapts(Checker *checker, Expression *expression);
Untyped check_untyped(Checker *checker, Expression *expression);
/* A cast may wrap or truncate; elsewhere the number must suit the type. */
Node *check_adapting(Checker *checker, Expression *expression, Type wanted, bool is_cast);
Node *give_type(Checker *checker, Untyped untyped, Type type, Place place, bool is_cast);

/* ---- expressions.c ---- */

/* `wanted` only guides what adapts; the caller checks the type that comes out. */
Item check_item(Checker *checker, Expression *expression, Type wanted);
/* Several values, each guided by its own type. */
Item check_items(Checker *checker, Expression *expression, const Type *wanted, int count);
Node *require_scalar(Checker *checker, Item item);
Node *check_scalar(Checker *checker, Expression *expression, Type wanted);
/* `role` names the receiver in a message: "an index". */
Node *check_typed(Checker *checker, Expression *expression, Type type, const char *role);
/* Scalars that must have one type. Those that adapt take the others', or else `wanted`. */
void check_alike(Checker *checker, Expression *const *expressions, int count, Type wanted,
                 const Token *user, Node **values);
void require_item(Checker *checker, Item item, Type type, int rank, const char *role);
const char *describe(Checker *checker, Item item);
/* A `?:`, whose two sides `side` checks. */
typedef Item CheckSide(Checker *checker, Expression *side, Type wanted, void *context);
Item check_choice(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                  void *context);

/* ---- operators.c ---- */

Node *apply_unary(Checker *checker, const Token *sign, Node *a);
Node *apply_binary(Checker *checker, const Token *token, const char *sign, Node *a, Node *b);
bool is_comparison(const char *sign);
bool is_shift(const char *sign);
/* A count of any integer type, as the type of what is shifted. */
Node *check_shift_count(Checker *checker, Expression *count, Type shifted);

typedef struct BuiltIn BuiltIn;
/* The scalar built-in that a call means, with its number of arguments checked; or null. */
const BuiltIn *find_built_in(Checker *checker, const Expression *call);
bool built_in_needs_floats(const BuiltIn *built_in);
/* Whether its result has its arguments' type. */
bool built_in_keeps_type(const BuiltIn *built_in);
Node *apply_built_in(Checker *checker, const BuiltIn *built_in, const Token *name, Node **arguments,
                     int count);
void consider_built_ins(Spelling *spelling);

/* ---- arrays.c ---- */

Node *check_extent_value(Checker *checker, Expression *extent);
/* A zeroed local array, or in a plan an array variable. */
Array *new_array(Checker *checker, const char *name, Type type, int rank, Node *const *extents);
Array *new_declared_array(Checker *checker, const char *name, const TypeSyntax *type);
void assign_array(Checker *checker, Array *to, Item from);
/* The item as an array that nothing else can change. */
Item own_array(Checker *checker, Item item, const char *name);
Item check_list(Checker *checker, Expression *list, Type wanted);
View check_view(Checker *checker, Expression *expression, Type wanted);
/* The indices of an EXPRESSION_INDEX. Only a plan may give fewer than the rank. Returns how many.
 */
int check_indices(Checker *checker, Expression *access, const Array *array, Node **indices);
Item read_array(Checker *checker, View view, Node *const *indices, int count);
void write_array(Checker *checker, Array *array, Node *const *indices, int count, Item value);
void apply_modes(Checker *checker, View *view, const TypeSyntax *type);
void require_extent(Checker *checker, Node *actual, Node *wanted, const char *name);
Item check_array_built_in(Checker *checker, Expression *call);
/* In a plan, an array with each element cast. */
Item cast_array(Checker *checker, View view, Type type, Place place);

/* ---- calls.c ---- */

Item check_call(Checker *checker, Expression *call);
/* Declares the parameters of `checker`'s own declaration, and the extents that they name. A
 * kernel's or plan's own arrays get their extents here; those given to an inlined function must
 * match. */
void bind_parameters(Checker *checker, Item *arguments, bool is_own);
/* Checks a function's body in place of a call, and returns its results. */
Item inline_function(Checker *checker, Item *arguments);
/* Checks a function's or kernel's body, leaving its values in `returned`. */
void check_returning_body(Checker *checker);

/* ---- sites.c ---- */

/* Comes before a statement, and before a condition that is tested apart from its start. */
void begin_statement(Checker *checker);
void note_named_array(Checker *checker, Array *array);
/* For a loop that is about to begin, or a call whose arguments are. Null outside a plan. */
Site *new_site(Checker *checker, const Token *token);

/* ---- statements.c ---- */

/* Returns whether control can reach the end. The caller leaves the scope. */
bool check_statements(Checker *checker, StatementList statements);
void assign_to(Checker *checker, Item place, Item value, const char *role);

/* ---- declarations.c ---- */

/* A kernel or plan, checked now if it has not been. A plan that is being checked may be unfinished.
 */
const Function *check_callable(Module *module, Global *global);
void check_unused_function(Module *module, Global *global);
/* Finds the type of a result that a plan declares only after a recursive call, if it can. */
bool foresee_result(Module *module, Global *plan, Port *result);
/* Tells a plan that a variable of its outermost block may be one of its results. */
void offer_result(Checker *checker, const Symbol *symbol, Place place);
