#include "ir/interval.h"

#include "base/numbers.h"

static bool is_followed(Type type) {
    return type == LK_I32 || type == LK_BOOL || (type_is_integer(type) && type_size(type) < 4);
}

static Interval joined(Interval a, Interval b) {
    return (Interval){least(a.low, b.low), most(a.high, b.high)};
}

static Interval times(Interval a, int64_t factor) {
    return joined(point_interval(a.low * factor), point_interval(a.high * factor));
}

static Interval divided(Interval a, int64_t divisor) {
    return (Interval){floor_divide(a.low, divisor), floor_divide(a.high, divisor)};
}

static Interval remainders(Interval a, int64_t divisor) {
    int64_t start = round_down(a.low, divisor);
    return a.high < start + divisor ? (Interval){a.low - start, a.high - start}
                                    : (Interval){0, divisor - 1};
}

static Interval compared(Op op, Interval a, Interval b) {
    if (op == OP_EQ || op == OP_NE)
        return a.high < b.low || b.high < a.low ? point_interval(op == OP_NE)
               : is_point(a) && is_point(b)     ? point_interval(op == OP_EQ)
                                                : ANY_INTERVAL;
    int64_t slack = op == OP_LE;
    return (Interval){a.high < b.low + slack, a.low < b.high + slack};
}

static Interval combined_bits(Op op, Interval a, Interval b) {
    if (a.low < 0 || b.low < 0)
        return op == OP_AND && most(a.low, b.low) >= 0 ? (Interval){0, a.low < 0 ? b.high : a.high}
                                                       : ANY_INTERVAL;
    if (most(a.high, b.high) <= 1 && op != OP_XOR)
        return op == OP_AND ? (Interval){a.low & b.low, a.high & b.high}
                            : (Interval){a.low | b.low, a.high | b.high};
    return (Interval){0, op == OP_AND ? least(a.high, b.high) : a.high + b.high};
}

static Interval calculated(const Node *node, const Interval *values) {
    Interval a = values[node->arguments[0]->id];
    Interval b = node->count > 1 ? values[node->arguments[1]->id] : a;
    if (op_is(node->op, COMPARES))
        return compared(node->op, a, b);
    bool divides = is_point(b) && b.low > 0;
    bool shifts = is_point(b) && b.low >= 0 && b.low < INT64_C(8) * type_size(node->type);
    switch (node->op) {
    case OP_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case OP_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case OP_NEG: return times(a, -1);
    case OP_ABS: return (Interval){most(most(a.low, -a.high), 0), most(-a.low, a.high)};
    case OP_MUL: return joined(times(a, b.low), times(a, b.high));
    case OP_DIV: return divides ? divided(a, b.low) : ANY_INTERVAL;
    case OP_MOD: return divides ? remainders(a, b.low) : ANY_INTERVAL;
    case OP_SHL: return shifts ? times(a, INT64_C(1) << b.low) : ANY_INTERVAL;
    case OP_SHR: return shifts ? divided(a, INT64_C(1) << b.low) : ANY_INTERVAL;
    case OP_MIN: return (Interval){least(a.low, b.low), least(a.high, b.high)};
    case OP_MAX: return (Interval){most(a.low, b.low), most(a.high, b.high)};
    case OP_AND:
    case OP_OR:
    case OP_XOR: return combined_bits(node->op, a, b);
    case OP_NOT: return node->type == LK_BOOL ? (Interval){!a.high, !a.low} : ANY_INTERVAL;
    case OP_CAST: return node->type == LK_BOOL ? ANY_INTERVAL : a;
    case OP_SELECT: {
        Interval other = values[node->arguments[2]->id];
        return a.low ? b : a.high ? joined(b, other) : other;
    }
    default: return ANY_INTERVAL;
    }
}

Interval interval_in_type(Interval interval, Type type) {
    Interval all = is_followed(type) && type != LK_I32
                       ? (Interval){TYPE_INFO[type].lowest, TYPE_INFO[type].highest}
                       : ANY_INTERVAL;
    return is_followed(type) && interval.low >= all.low && interval.high <= all.high ? interval
                                                                                     : all;
}

Interval interval_of(const Node *node, const Interval *values) {
    bool is_calculated = op_is(node->op, PURE) && node->count > 0 && is_followed(node->type) &&
                         is_followed(node->arguments[0]->type);
    return interval_in_type(node->op == OP_CONSTANT ? point_interval(node->constant.whole)
                            : is_calculated         ? calculated(node, values)
                                                    : ANY_INTERVAL,
                            node->type);
}
