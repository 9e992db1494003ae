/* The syntax tree, and the parser that makes it. */
#pragma once

#include "ir/ir.h"
#include "lang/lexer.h"

enum {
    DEEPEST_NESTING = 256, /* of brackets and blocks */
    LONGEST_CHAIN = 4096   /* of operators in one expression, with those of inlined functions */
};

typedef struct Expression Expression;
typedef LIST(Expression *) ExpressionList;

typedef enum ExpressionKind {
    EXPRESSION_LITERAL, /* a number, `true` or `false` */
    EXPRESSION_NAME,
    EXPRESSION_UNARY,
    EXPRESSION_BINARY,
    EXPRESSION_CHOICE, /* condition ? a : b */
    EXPRESSION_CALL,   /* the token is the name */
    EXPRESSION_INDEX,  /* the array, then the indices */
    EXPRESSION_TUPLE,
    EXPRESSION_LIST,  /* [a, b, c] */
    EXPRESSION_RANGE, /* start, end and step, each of which may be null */
    EXPRESSION_NAMED, /* axis = 1; the token is the name */
    EXPRESSION_STRING
} ExpressionKind;

/* Where an expression's type comes from. */
typedef enum Typing {
    TYPING_UNKNOWN,
    TYPING_OWN,
    TYPING_ANY,   /* it is worked out in the type that receives it, as a list of literals is */
    TYPING_ADAPTS /* it is worked out in i64 or f64, and then rounded to that */
} Typing;

struct Expression {
    ExpressionKind kind;
    const Token *token; /* the literal, name or operator */
    const char *sign;   /* of an operator, without the = of a compound assignment */
    Place place;        /* where it starts */
    const char *text;   /* as written, if it is an extent or an assert's value */
    ExpressionList parts;
    Expression *before_last_brackets; /* of `a[i][j]`, which is parsed as `a[i, j]` */
    int height;
    /* What the checker has found: see lang/foresight.c. */
    Typing typing;
    int rank;
    bool has_rank;
};

/* A boundary mode, as the source has them. */
typedef enum Mode {
    MODE_NONE,
    MODE_CLAMP,
    MODE_WRAP,
    MODE_MIRROR,
    MODE_SYMMETRIC,
    MODE_ODD,
    MODE_FILL
} Mode;

/* For the low end of an axis, and the high. */
typedef struct ModeSyntax {
    Mode mode[2];
    Expression *fill[2];
} ModeSyntax;

typedef struct TypeSyntax {
    const Token *name; /* null where no type is written */
    const char *text;  /* of its extents with their brackets, or "" */
    ExpressionList extents;
    LIST(ModeSyntax) modes; /* by extent */
    ModeSyntax shared;      /* for each axis that has none of its own */
    /* In an output, the `..` that stands for the domain's axes, or null. */
    const Token *domain;
    int domain_at; /* the extents before it */
    ModeSyntax domain_mode;
} TypeSyntax;

/* A parameter, result, variable, constant or axis. Each has only the parts that it can. */
typedef struct Named {
    const Token *name;
    TypeSyntax type;
    Expression *value; /* a default, a constant's value, or an axis's extent or range */
    int direction;     /* of an axis: 1 if it is ascending, -1 if descending */
    bool collects;
    Collect collect;
    const Token *from;
} Named;

typedef LIST(Named) NamedList;

typedef enum StatementKind {
    STATEMENT_DECLARE, /* names = value */
    STATEMENT_ASSIGN,  /* target = value, or with `sign` target += value */
    STATEMENT_CALL,    /* value */
    STATEMENT_BLOCK,   /* body */
    STATEMENT_IF,      /* value, body, and either next_arm or otherwise */
    STATEMENT_FOR,     /* names in value..end by step, body */
    STATEMENT_WHILE,   /* value, body */
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN, /* value, if any */
    STATEMENT_ASSERT, /* value, message, shown */
    STATEMENT_PRINT,  /* shown */
    STATEMENT_EMIT    /* value to target */
} StatementKind;

typedef struct Statement Statement;
typedef LIST(Statement *) StatementList;

struct Statement {
    StatementKind kind;
    const Token *token; /* its first, or an assignment's sign */
    NamedList names;
    bool is_mutable;
    const char *sign, *message;
    Expression *target, *value, *end, *step;
    ExpressionList shown;
    StatementList body, otherwise;
    Statement *next_arm; /* an `else if` */
};

typedef enum DeclarationKind {
    DECLARE_TYPE,
    DECLARE_CONSTANT,
    DECLARE_FUNCTION,
    DECLARE_KERNEL,
    DECLARE_PLAN,
    DECLARE_IMPORT /* whose name is the path */
} DeclarationKind;

typedef struct Declaration {
    DeclarationKind kind;
    Named named; /* the name; an alias's type; a constant's type and value */
    NamedList parameters, results, axes;
    StatementList body;
    Place end; /* of the body */
} Declaration;

typedef LIST(Declaration) DeclarationList;

DeclarationList parse_program(Arena *arena, const Source *source);
/* A whole source that is one expression. */
Expression *parse_value(Arena *arena, const Source *source);
