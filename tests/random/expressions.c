/* Expressions of a given type. Each is typed by itself, so that none depends on where it stands. */
#include "tests/random/writer.h"

#include "tests/support/views.h"

static const char *const NUMBER_FORMS[] = {
    "($e + $o)", "($o + $e)",   "($e - $o)",        "($o - $e)",      "($e * $o)",
    "($e / $o)", "($o / $e)",   "($e * $o + $o)",   "($o - $e * $o)", "(-$e)",
    "abs($e)",   "sign($e)",    "min($e, $o)",      "max($o, $e)",    "clamp($e, $o, $o)",
    "$T($u)",    "$T($u)",      "$T($a)",           "($b ? $e : $o)", "($b ? $o : $e)",
    "($e % $o)", "rem($e, $o)", "$T($b ? $l : $l)", "($e + $e + $e)",
};

static const char *const INTEGER_FORMS[] = {
    "($e & $o)", "($e | $o)", "($e ^ $o)",  "(~$e)",      "($e << $o)",       "($e >> $o)",
    "($e / $p)", "($e % $p)", "($e >> $p)", "($e << $p)", "$T(popcount($e))",
};

static const char *const FLOAT_FORMS[] = {
    "floor($e)",       "ceil($e)",        "round($e)",           "trunc($e)",
    "sqrt($e)",        "fma($e, $o, $o)", "$T(random($i))",      "$T(random($x, $k, $i))",
    "($T($a) * 0.25)", "($T($x) + $k)",   "($e * $e - $e * $e)",
};

static const char *const MATH_FORMS[] = {
    "cbrt($e)",  "exp($e)",   "exp2($e)", "expm1($e)",   "log($e)",       "log2($e)",
    "log10($e)", "log1p($e)", "sin($e)",  "cos($e)",     "tan($e)",       "asin($e)",
    "acos($e)",  "atan($e)",  "sinh($e)", "cosh($e)",    "tanh($e)",      "asinh($e)",
    "acosh($e)", "atanh($e)", "erf($e)",  "pow($e, $o)", "atan2($o, $e)", "hypot($e, $o)",
};

/* None of these much enlarges a value, or an error in it. */
static const char *const TAME_FORMS[] = {
    "($e + $o)",
    "($o - $e)",
    "($e * tanh($e))",
    "($e / (1 + abs($e)))",
    "(-$e)",
    "abs($e)",
    "min($e, $o)",
    "max($o, $e)",
    "clamp($e, $o, $o)",
    "($b ? $e : $o)",
    "fma($e, 0.3, $o)",
    "$T(random($x, $i))",
    "($T($i % 16) / 7)",
    "sqrt(1 + abs($e))",
    "exp(-abs($e))",
    "log(1 + abs($e))",
    "sin($e)",
    "cos($e)",
    "atan($e)",
    "asinh($e)",
    "erf($e)",
    "hypot($e, $o)",
    "pow(1 + abs($e), 0.3)",
};

static const char *const BOOL_FORMS[] = {
    "$c",    "$c",         "$c",         "$c",         "$c",
    "$c",    "($b && $b)", "($b || $b)", "($c && $c)", "($c || $c)",
    "(!$b)", "($b == $b)", "($b != $b)", "bool($u)",   "($b ? $b : $b)",
};

/* The conditions from which the engine derives a kernel's interior. */
static const char *const INDEX_COMPARISONS[] = {
    "($x $r $k)",           "($x $r $n - $p)",      "($a $r $a)",
    "($a $r $n)",           "($x % $p == 0)",       "($k $r $a)",
    "(($x + $x) % 2 == 1)", "(u32($a) $r u32($n))", "(abs($a) $r $p)",
};

static const char *const FLOAT_LITERALS[] = {
    "0",      "1",      "2",     "3",    "(-1)", "0.5",        "0.25",         "0.1",
    "(-0.0)", "(-2.5)", "1e-40", "1e30", "pi",   "16777216.0", "2147483648.0",
};

static const char *const TAME_LITERALS[] = {"0", "1", "2", "(-1)", "0.5", "0.1", "(-2.5)", "pi"};

static const char *const SIGNED_LITERALS[] = {
    "0",  "1",    "2",    "3",    "7",      "8",          "31",
    "32", "(-1)", "(-2)", "(-5)", "100000", "2147483647", "(-2147483648)",
};

static const char *const WIDE_LITERALS[] = {"63", "64", "4294967295", "2147483648"};
static const char *const BYTE_LITERALS[] = {"0", "1", "2", "3", "4", "7", "8", "100", "128", "255"};

static const char *literal(Writer *writer, lk_type type) {
    switch (type) {
    case LK_F32:
    case LK_F64:
        return is_tame(writer, type) ? PICK(writer, TAME_LITERALS) : PICK(writer, FLOAT_LITERALS);
    case LK_I8:
    case LK_I16:
    case LK_I32: return PICK(writer, SIGNED_LITERALS);
    case LK_I64:
        return chance(writer, 25) ? PICK(writer, WIDE_LITERALS) : PICK(writer, SIGNED_LITERALS);
    case LK_U32:
    case LK_U64:
        return chance(writer, 25) ? PICK(writer, WIDE_LITERALS) : PICK(writer, BYTE_LITERALS);
    case LK_U8:
    case LK_U16: return PICK(writer, BYTE_LITERALS);
    default: break;
    }
    return chance(writer, 50) ? "true" : "false";
}

void write_literal(Writer *writer, lk_type type) {
    SAY(writer, "%s", literal(writer, type));
}

void write_comparison(Writer *writer) {
    if (chance(writer, 45)) {
        SAY(writer, "%s", PICK(writer, INDEX_COMPARISONS));
        return;
    }
    lk_type type = random_number_type(writer);
    type = may_convert(writer, type, LK_BOOL) ? type : LK_I32;
    say(writer, type, "%s", type_is_float(type) && chance(writer, 10) ? "isnan($e)" : "($e $r $o)");
}

/* Writes a literal instead, and returns false, if a value may not feed this type. */
static bool begin_value(Writer *writer, lk_type from, lk_type to) {
    bool may = may_convert(writer, from, to);
    if (may)
        open_cast(writer, from, to);
    else
        say(writer, to, "$T($l)");
    return may;
}

static void write_scalar(Writer *writer, lk_type type) {
    Scalar scalar = PICK_ITEM(writer, writer->scope.scalars);
    for (int tries = 0; tries < 3 && scalar.type != type; tries++)
        scalar = PICK_ITEM(writer, writer->scope.scalars);
    if (!begin_value(writer, scalar.type, type))
        return;
    SAY(writer, "%s", scalar.name);
    close_cast(writer, scalar.type, type);
}

static void write_read(Writer *writer, lk_type type) {
    Array array = PICK_ITEM(writer, writer->scope.arrays);
    if (!begin_value(writer, array.type, type))
        return;
    write_element(writer, &array);
    close_cast(writer, array.type, type);
}

static void write_call(Writer *writer, lk_type type) {
    Function function = PICK_ITEM(writer, writer->functions);
    if (!begin_value(writer, function.type, type))
        return;
    say(writer, function.type, "%s(%s)", function.name, function.arguments);
    close_cast(writer, function.type, type);
}

static void write_leaf(Writer *writer, lk_type type) {
    if (writer->scope.arrays.count && writer->depth > -2 && chance(writer, 40))
        write_read(writer, type);
    else if (chance(writer, 88))
        write_scalar(writer, type);
    else if (type_is_float(type) && !is_tame(writer, type) && chance(writer, 15))
        say(writer, type, "($T($k) / $T(0))");
    else if (type != LK_BOOL && chance(writer, 40))
        say(writer, type, "$T(%s[$i & 3])", type_is_float(type) ? "FRACTIONS" : "WHOLES");
    else
        say(writer, type, "$T($l)");
}

static const char *random_form(Writer *writer, lk_type type) {
    if (type == LK_BOOL)
        return PICK(writer, BOOL_FORMS);
    if (is_tame(writer, type))
        return PICK(writer, TAME_FORMS);
    if (chance(writer, 70))
        return PICK(writer, NUMBER_FORMS);
    if (!type_is_float(type))
        return PICK(writer, INTEGER_FORMS);
    return chance(writer, 70) ? PICK(writer, FLOAT_FORMS) : PICK(writer, MATH_FORMS);
}

void write_expression(Writer *writer, lk_type type) {
    int depth = writer->depth--;
    if (depth <= 0 || chance(writer, type == LK_BOOL ? 5 : 25))
        write_leaf(writer, type);
    else if (writer->functions.count && chance(writer, 6))
        write_call(writer, type);
    else
        say(writer, type, "%s", random_form(writer, type));
    writer->depth = depth;
}
