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
    EXPRESSION_LIST /* [a, b, c] */
} ExpressionKind;

struct Expression {
    ExpressionKind kind;
    const Token *token; /* the literal, name or operator */
    const char *sign;   /* of an operator, without the = of a compound assignment */
    Place place;        /* where it starts */
    const char *text;   /* as written, if it is an extent */
    ExpressionList parts;
    int height;
    enum { ADAPTS_UNKNOWN, ADAPTS_NO, ADAPTS_YES } adapts; /* the checker's memo */
};

typedef struct TypeSyntax {
    const Token *name; /* null where no type is written */
    const char *text;  /* of its extents with their brackets, or "" */
    ExpressionList extents;
    Boundary boundary[MAX_RANK];
    Expression *fill[MAX_RANK];
} TypeSyntax;

/* A parameter, result, variable, constant or axis. Each has only the parts that it can. */
typedef struct Named {
    const Token *name;
    TypeSyntax type;
    Expression *value; /* a default, a constant's value, or an axis's extent */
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
    STATEMENT_ASSERT, /* value, message */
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
    StatementList body, otherwise;
    Statement *next_arm; /* an `else if` */
};

typedef enum DeclarationKind {
    DECLARE_TYPE,
    DECLARE_CONSTANT,
    DECLARE_FUNCTION,
    DECLARE_KERNEL,
    DECLARE_PLAN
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
