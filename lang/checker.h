/* What the parts of the checker share. It checks types and builds IR in one walk of the syntax
 * tree, and inlines every function where it is called. */
#pragma once

#include "base/spelling.h"
#include "base/text.h"
#include "ir/compose.h"
#include "ir/site.h"
#include "lang/syntax.h"

/* As a wanted type: none in particular. */
#define ANY_TYPE ((Type)TYPE_COUNT)

/* A longer chain of `else if` or `?:` becomes a flat list of tests, each with an exit, so that no
 * pass or backend meets nesting as deep as the chain is long. */
enum { LONGEST_NESTED_CHAIN = 16 };

/* A scalar of the source: one value of the IR, or two if it is complex. */
typedef struct Number {
    Node *real, *imaginary;
} Number;

/* What lies beyond one end of an axis. */
typedef struct Edge {
    Mode mode;
    Number fill;
} Edge;

typedef struct Modes {
    Edge of[MOST_AXES][2]; /* the low end, and the high */
} Modes;

/* An array with the boundary modes that its name gives it. */
typedef struct View {
    Array *array;
    const Modes *modes; /* or null, for none */
} View;

/* What an expression comes to: a scalar, an array, or else a tuple of any length. */
typedef struct Item {
    Number number;
    View view;
    struct Formula *formula; /* instead of a view, if the array is not stored: see lang/formula.h */
    bool is_fresh;           /* the array has no name, so it need not be copied */
    int count;
    struct Item *parts;
    Place place;
} Item;

typedef struct Symbol {
    const char *name;
    const char *fixed;           /* what it is, if it cannot be assigned: "a parameter" */
    Number number;               /* a scalar, or its variables */
    View view;                   /* or an array or collector */
    const struct Output *output; /* that it names, in a kernel */
    int block_depth;
    int offset;               /* of its name */
    const Declared *declared; /* once a site has seen it */
    const Token *unread;      /* its name, while it hides an outer array and has not been read */
    struct Symbol *earlier;
    struct Symbol *hidden; /* by this one, in the same bucket of the scope's table */
} Symbol;

typedef struct Constant {
    bool adapts; /* it is then i64, u64 or f64 */
    Type type;
    int rank;
    int64_t shape[MOST_AXES];
    LIST(Scalar) elements;     /* two for each, if they are complex */
    const Expression *inexact; /* a division in it that left a remainder */
    bool is_hexadecimal;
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
    bool is_built_in; /* its text is Lockstep's own */
    LIST(Global) globals;
    Global **by_name;                  /* sorted */
    const Function *sorts[TYPE_COUNT]; /* each made when it is first needed */
    int evaluators;                    /* so far */
    int depth;                         /* of the checker's own recursion */
    int64_t work;                      /* expressions checked so far */
} Module;

/* A number that has no type yet, as an i64 or f64; or as a u64, if only that holds it. */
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
    /* Its arrays are a plan's, which kernels make and moves pass on. Otherwise they are local. */
    bool has_variables;
    struct Sweep *sweep; /* in a kernel that may read its own outputs */
    Symbol *symbols;     /* the latest in scope */
    Symbol *buckets[64];
    Node *break_target, *continue_target, *return_target;
    bool has_break;
    LIST(Item) returned; /* where `return` puts each value: a variable, or an array */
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

/* ---- Types and ranks, as the source has them ---- */

static inline bool is_real_type(Type type) {
    return type_is_float(type) || type == LK_F16;
}

static inline Type number_type(Number number) {
    return number.imaginary ? complex_type(number.real->type) : number.real->type;
}

static inline Type array_type(const Array *array) {
    return array->is_complex ? complex_type(array->type) : array->type;
}

static inline int array_rank(const Array *array) {
    return array->rank - array->is_complex;
}

static inline Item real_item(Node *value) {
    return (Item){.number.real = value};
}

static inline Item fresh_item(Array *array) {
    return (Item){.view.array = array, .is_fresh = true};
}

static inline Item pack_items(Item *items, int count) {
    return count == 1 ? items[0] : (Item){.parts = items, .count = count};
}

static inline bool is_one_value(Item item) {
    return item.number.real || item.view.array || item.formula;
}

/* ---- items.c ---- */

Type item_type(Item item);
int item_rank(Item item);
const char *describe(Checker *checker, Item item);
/* `role` names the receiver in a message: "an index". */
void require_item(Checker *checker, Item item, Type type, int rank, const char *role);
Number require_number(Checker *checker, Item item);
void require_array(Checker *checker, Item item);
Number zero_number(Builder *builder, Type type);
Number select_number(Builder *builder, Node *condition, Number a, Number b);
/* These three are about the one or two variables that hold a number. `initial` may be empty. */
Number new_variables(Builder *builder, const char *name, Type type, Number initial);
Number get_number(Builder *builder, Number variables);
void set_number(Builder *builder, Number variables, Number value);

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
/* One that is a scalar, in its own type. */
Number constant_number(Builder *builder, const Constant *constant);
Constant check_default(Module *module, Global *global, Expression *value, Type type);
/* A constant array as a table of this type. */
Array *constant_table(Checker *checker, const Constant *constant, const Expression *name,
                      Type type);

/* ---- foresight.c: what can be said of an expression before it is checked ---- */

/* It may be wrong only for an expression that has a fault. */
int rank_of(Checker *checker, Expression *expression);
/* `a[i][j]` is not `a[i, j]` if an index is an array. It then gets `a[i]` as its array. */
void separate_brackets(Checker *checker, Expression *access);
/* Whether it is made of literals and untyped constants, and so takes the type wanted. */
bool takes_any_type(Checker *checker, Expression *expression);
/* Whether it is a scalar of that kind, which is worked out in i64 or f64. */
bool adapts(Checker *checker, Expression *expression);
/* Whether such an expression has a float in it. */
bool is_real(Checker *checker, Expression *expression);

/* ---- untyped.c ---- */

Untyped check_untyped(Checker *checker, Expression *expression);
/* The one in which two such numbers are worked out together. */
Type wider_untyped(Type a, Type b);
bool is_hexadecimal(const Expression *expression);
/* A cast may wrap or truncate; elsewhere the number must suit the type. */
Number check_adapting(Checker *checker, Expression *expression, Type wanted, bool is_cast);
Node *give_type(Checker *checker, Untyped untyped, Type type, Place place, bool is_cast);

/* ---- expressions.c ---- */

/* `wanted` only guides what adapts; the caller checks the type that comes out. */
Item check_item(Checker *checker, Expression *expression, Type wanted);
/* The same, but an array may be left as a formula, to be used before anything is assigned. */
Item check_operand(Checker *checker, Expression *expression, Type wanted);
/* The same again, but not a tuple. */
Item check_value(Checker *checker, Expression *expression, Type wanted);
/* Several values, each guided by its own type. */
Item check_items(Checker *checker, Expression *expression, const Type *wanted, int count);
/* A scalar of a type that is not complex. */
Node *check_typed(Checker *checker, Expression *expression, Type type, const char *role);
Number check_number(Checker *checker, Expression *expression, Type type, const char *role);
/* Operands that must have one type. Those that adapt take the others', or else `wanted`. */
void check_alike(Checker *checker, Expression *const *expressions, int count, Type wanted,
                 const Token *user, Item *items);
_Noreturn void fail_mixed(Checker *checker, const Token *user, Type a, Type b);
/* A count of any integer type, as the type of what is shifted. */
Item check_shift_count(Checker *checker, Expression *count, Type shifted);

/* ---- choices.c ---- */

/* A `?:`, whose two sides `side` checks. */
typedef Item CheckSide(Checker *checker, Expression *side, Type wanted, void *context);
Item check_choice(Checker *checker, Expression *choice, Type wanted, CheckSide *side,
                  void *context);
/* Any `?:` that does not adapt. */
Item check_typed_choice(Checker *checker, Expression *choice, Type wanted);
/* An `&&` or `||`. */
Item check_logic(Checker *checker, Expression *logic);

/* ---- operators.c, built_ins.c, complex.c ---- */

/* Something that is done to scalars, and so to arrays element by element. */
typedef struct Operation Operation;
typedef struct BuiltIn BuiltIn;
struct Operation {
    Number (*apply)(Checker *checker, const Operation *operation, const Number *operands);
    const Token *token; /* for messages */
    int count;          /* of operands */
    const char *sign;
    const BuiltIn *built_in;
    Type type; /* of a cast */
    Op op;
};

Operation unary_operation(const Token *sign);
Operation binary_operation(const Token *token, const char *sign);
Operation cast_operation(const Token *token, Type type);
Operation select_operation(const Token *token);
Operation pair_operation(const Token *token); /* which makes a complex number of two reals */
Number cast_number(Builder *builder, Type type, Number number);
bool is_comparison(const char *sign);
bool is_shift(const char *sign);
void require_operand(Checker *checker, const Token *token, Op op, Type type);
/* An operation on f16 is one on f32, whose result is rounded. */
Number apply_to_halves(Checker *checker, const Operation *operation, const Number *operands);
/* Whether a remainder that is not zero differs in sign from `other`. */
Node *has_other_sign(Builder *builder, Node *remainder, Node *other);

/* The scalar built-in that a call means, with its number of arguments checked; or null. */
const BuiltIn *find_built_in(Checker *checker, const Expression *call);
/* Whether it makes floats of whole literals. */
bool built_in_needs_floats(const BuiltIn *built_in);
/* Whether its result has its arguments' type, if they are real. */
bool built_in_keeps_type(const BuiltIn *built_in);
Operation built_in_operation(const BuiltIn *built_in, const Token *name, int count);
void consider_built_ins(Spelling *spelling);
Node *build_is_infinite(Builder *builder, Node *a);
Node *build_copysign(Builder *builder, Node *size, Node *sign);

Number complex_binary(Checker *checker, const Token *token, Op op, Number a, Number b);
Number complex_built_in(Checker *checker, const Token *name, Number z);

/* ---- arrays.c ---- */

Node *check_extent_value(Checker *checker, Expression *extent);
/* Adds an array of a type of the source, with an axis for the parts if that is complex. */
Array *add_array(Builder *builder, ArrayKind kind, const char *name, Type type, int rank);
/* Adds a plan's operation that reads `from` and `also`, where they are given, and writes `to`. */
void add_operation(Checker *checker, Op op, Node *const *scalars, int count, Array *from,
                   Array *also, Array *to);
/* A zeroed local array, or an array variable. */
Array *new_array(Checker *checker, const char *name, Type type, int rank, Node *const *extents);
Array *new_declared_array(Checker *checker, const char *name, const TypeSyntax *type);
void assign_array(Checker *checker, Array *to, Item from);
/* The item as an array that nothing else can change. */
Item own_array(Checker *checker, Item item, const char *name);
/* A plan's operations cannot take a function's local array. */
Array *plan_array(Checker *checker, Array *array);
Item check_list(Checker *checker, Expression *list, Type wanted);
void require_extent(Checker *checker, Node *actual, Node *wanted, const char *name);
/* Opens a loop for each extent, with their counters in `index`; and closes them. */
void begin_loops(Builder *builder, Node *const *extents, int rank, Node **index);
void end_loops(Builder *builder, Node *const *index, int rank);

/* ---- accesses.c: single elements, and boundary modes ---- */

/* `syntax` has one for each of the view's axes, which may be none. */
void apply_modes(Checker *checker, View *view, Type type, const ModeSyntax *syntax, int rank);
void apply_type_modes(Checker *checker, View *view, const TypeSyntax *type);
Number read_element_of(Checker *checker, View view, Node *const *index);
/* The same, with no look at a sweep's order. */
Number load_element(Checker *checker, View view, Node *const *index);
/* To a local array or a variable, or as an emit. `count` is 0 for a scalar collector or a list. */
void write_element_of(Checker *checker, View view, Node *const *index, int count, Number value);

/* Where the modes of an axis send an index. */
typedef struct Landing {
    Node *index;
    Node *is_filled, *is_negated;
} Landing;
Landing land_index(Builder *builder, const Edge *edges, Node *index, Node *extent);

/* ---- subscripts.c ---- */

/* An index, which is `start`; or a range, whose missing parts are null. */
typedef struct Subscript {
    bool is_range;
    Node *start, *end, *step;
    Place place;
} Subscript;

Subscript check_subscript(Checker *checker, Expression *expression);
/* Those of an EXPRESSION_INDEX, with whole ranges added up to the rank. Null stands for none. */
Subscript *check_subscripts(Checker *checker, Expression *access, const char *name, int rank);
/* For an access that must have an index on each axis. */
void check_indices(Checker *checker, Expression *access, const char *name, int rank, Node **index);
Item read_subscripted(Checker *checker, Item array, Subscript *subscripts);
/* `operation` is null, or combines what is there with the value. */
void write_subscripted(Checker *checker, Array *array, Subscript *subscripts, Item value,
                       const Operation *operation);

/* ---- calls.c, functions.c, array_functions.c ---- */

Item check_call(Checker *checker, Expression *call, Type wanted);
/* Each calls a kernel or plan, whose results come back as the source has them. */
Item call_function_with(Checker *checker, const Function *callee, Node *const *scalars,
                        Array *const *arrays);
Item call_with_items(Checker *checker, const Function *callee, const Item *arguments, int count);
/* Declares the parameters of `checker`'s own declaration, and the extents that they name. A
 * kernel's or plan's own arrays get their extents here; those given to an inlined function must
 * match. */
void bind_parameters(Checker *checker, Item *arguments, bool is_own);
bool works_on_whole_arrays(Checker *caller, const Declaration *function);
/* Checks a function's body in place of a call, and returns its results. */
Item inline_function(Checker *checker, Item *arguments);
/* Checks a function's or kernel's body, leaving its values in `returned`. */
void check_returning_body(Checker *checker);

/* Any call that is none of the program's own, no cast, and no scalar built-in. */
Item check_array_function(Checker *checker, Expression *call);
/* For rank_of(). Returns -1 if the call is not of one of those. */
int array_function_rank(Checker *checker, Expression *call);
void consider_array_functions(Spelling *spelling);

/* ---- messages.c ---- */

/* Text with values in it, as Node.text has that. It starts as `{.text.arena = module->arena}`. */
typedef struct Message {
    Text text;
    NodeList values;
} Message;

void add_value(Message *message, Node *value);
void add_shape(Message *message, Node *const *extents, int rank);
/* Fails the run unless the condition holds; or the compile, if it never can. */
void require_at_run(Checker *checker, Node *condition, const Message *message, Place place);
/* Returns whether control can go on. */
bool check_assert(Checker *checker, const Statement *statement);
void check_print(Checker *checker, const Token *token, ExpressionList parts);

/* ---- sites.c ---- */

/* Comes before a statement, and before a condition that is tested apart from its start. */
/* Checks a statement, and if it works on a plan's arrays, makes its start a site. */
void check_with_site(Checker *checker, const Statement *statement,
                     void (*check)(Checker *, const Statement *));
void begin_statement(Checker *checker);
void note_named_array(Checker *checker, Array *array);
/* For a loop that is about to begin, or a call whose arguments are. Null outside a plan. */
Site *new_site(Checker *checker, const Token *token);

/* ---- statements.c, assignments.c, emits.c ---- */

/* Returns whether control can reach the end. The caller leaves the scope. */
bool check_statements(Checker *checker, StatementList statements);
/* The values of an expression that must have `count` of them. */
Item *check_several(Checker *checker, Expression *value, const Type *wanted, int count);
void assign_to(Checker *checker, Item place, Item value, const char *role);
void check_declaration(Checker *checker, const Statement *statement);
void check_assignment(Checker *checker, const Statement *statement);
void check_emit(Checker *checker, const Statement *statement);

/* ---- signatures.c, plans.c, kernels.c ---- */

/* Gives the function the declaration's parameters, and leaves the builder in its setup block. */
Item *add_parameters(Checker *checker);
Array *add_array_parameter(Builder *builder, const char *name, Type type, int rank);
Number add_scalar_parameter(Builder *builder, const char *name, Type type);
/* The port of the imaginary part, which follows a complex scalar's. */
Port imaginary_port(Arena *arena, Port port);
/* A kernel or plan, checked now if it has not been. A plan that is being checked may be unfinished.
 */
const Function *check_callable(Module *module, Global *global);
void check_unused_function(Module *module, Global *global);

void check_plan(Module *module, Global *global);
/* Finds the types of the results that a plan declares only after a recursive call. */
void foresee_results(Checker *caller, Global *plan, Place call);
/* Tells a plan that a variable of its outermost block may be one of its results. */
void offer_result(Checker *checker, const Symbol *symbol, Place place);
/* Adds a result, once nothing more will change it. */
void add_plan_result(Builder *builder, const char *name, const char *declared, Item value);

Function *check_kernel(Module *module, Global *global);
