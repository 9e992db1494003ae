#include "backends/webgpu/wgsl/library.h"

#include <string.h>

#include "base/numbers.h"

/* In a definition, `$` is the type, and `#` its unsigned twin. */
typedef struct Routine {
    const char *name, *types, *parameters, *result, *body;
} Routine;

#define SIGNED "i32 i64"
#define WHOLE SIGNED " u32 u64"
#define FLOATS "f32 f64"
#define ONE "x: $", "$"
#define TWO "a: $, b: $", "$"
#define TWO_TO_HALF(sign)                                                                          \
    "a: $, b: $", "u32", "return pack2x16float(vec2($(f16(a) " sign " f16(b)), 0.0));"
/* Horner's rule is spelt out, since wgpu keeps a driver from unrolling a loop, and so from working
 * out its quotients beforehand. */
#define ODD(k) "sum = fma(sum, square, $(1.0 / " #k "));\n"
#define EXPONENTIAL(k) "sum = (1.0 + sum) * (x * $(1.0 / " #k "));\n"
#define WAVE(n)                                                                                    \
    "sum = 1.0 - sum * (square * select($(1.0 / (" #n " * (" #n " - 1))), "                        \
    "$(1.0 / ((" #n " - 1) * (" #n " - 2))), is_cosine));\n"
#define ROUNDING(name)                                                                             \
    "if abs(x) < 0x1p24 || abs(x) >= 0x1p52 { return " name "(x); }\n"                             \
    "let upper = lk_upper_$(x);\nreturn upper + " name "(x - upper);"

/* The first that has the name and the type is taken. */
static const Routine ROUTINES[] = {
    /* Indices. An axis with no elements is a fault, which the caller notes. */
    {"at", "u32", "outer: u32, extent: i32, index: i32", "u32",
     "return outer * u32(extent) + u32(index);"},
    {"planar", "u32", "at: u32, planes: vec2<u32>", "u32",
     "let cell = at / planes.y;\nlet column = cell % planes.x;\n"
     "return (cell - column) * planes.y + (at - cell * planes.y) * planes.x + column;"},
    {"inside", "i32", "index: i32, extent: i32", "bool", "return u32(index) < u32(extent);"},
    {"clamp", "i32", TWO, "return max(min(a, b - 1), 0);"},
    {"wrap", "i32", TWO, "if lk_inside_i32(a, b) { return a; }\nreturn lk_mod_i32(a, b);"},
    {"mirror", "i32", TWO,
     "if lk_inside_i32(a, b) { return a; }\nlet period = max(2u * u32(b) - 2u, 1u);\n"
     "let phase = u32(abs(a)) % period;\nreturn i32(min(phase, period - phase));"},
    {"symmetric", "i32", TWO,
     "if lk_inside_i32(a, b) { return a; }\nlet period = max(2u * u32(b), 1u);\n"
     "let phase = u32(max(a, ~a)) % period;\nreturn i32(min(phase, period - 1u - phase));"},

    /* Integers. Division works on magnitudes: drivers disagree on signed remainders. */
    {"div", SIGNED, TWO,
     "if b == 0 { return $(0); }\nlet n = #(abs(a));\nlet d = #(abs(b));\n"
     "if (a < 0) == (b < 0) { return $(n / d); }\nreturn $(0) - $((n + d - 1) / d);"},
    {"div", "u32 u64", TWO, "return select(a / b, $(0), b == 0);"},
    {"mod", WHOLE, TWO, "return select(a - lk_div_$(a, b) * b, $(0), b == 0);"},
    /* Mesa 22 miscompiles a comparison of i64(x) with a constant. */
    {"widen", "i32", "x: $", "i64", "return i64(u64(u32(x) ^ 0x80000000u)) - 0x80000000li;"},
    /* The same number, which no compiler can foresee. */
    {"hidden", WHOLE, ONE, "return x * $(countOneBits(launch.budget));"},
    {"narrow", "i32", "x: $, unused: u32", "$", "return $(#(x) << unused) >> unused;"},
    {"popcount", "i64 u64", ONE, "return $(countOneBits(u32(x)) + countOneBits(u32(x >> 32u)));"},
    {"trips", WHOLE, "start: $, end: $, step: $", "#",
     "if step > 0 && start < end { return (#(end) - #(start) - 1) / #(step) + 1; }\n"
     "if step < 0 && start > end { return (#(start) - #(end) - 1) / (#(0) - #(step)) + 1; }\n"
     "return #(0);"},

    /* Floats. A driver may assume that no float is a NaN, so the tests avoid x != x. */
    {"bits", "f32", "bits: u32", "f32", "return bitcast<f32>(bits);"},
    {"bits", "f64", "bits: u32", "f64", "return f64(lk_bits_f32(bits));"},
    {"infinity", FLOATS, "", "$", "return lk_bits_$(0x7f800000u);"},
    {"nan", FLOATS, "", "$", "return lk_bits_$(0x7fc00000u);"},
    {"isnan", "f32", "x: $", "bool", "return (bitcast<u32>(x) << 1u) > 0xff000000u;"},
    {"isnan", "f64", "x: $", "bool", "return lk_isnan_f32(f32(x));"},
    /* The parts of frexp(), for positive numbers. wgpu gives those of an f64 the wrong type. */
    {"fraction", "f32", ONE, "return frexp(x).fract;"},
    {"exponent", "f32", "x: $", "i32", "return frexp(x).exp;"},
    {"fraction", "f64", ONE,
     "return bitcast<f64>((bitcast<u64>(x) & 0xffffffffffffflu) | 0x3fe0000000000000lu);"},
    {"exponent", "f64", "x: $", "i32", "return i32(bitcast<u64>(x) >> 52u) - 1022;"},
    {"negative", FLOATS, "x: $", "bool", "return bitcast<i32>(f32(x)) < 0;"},
    {"signed", FLOATS, TWO, "return select(a, -a, lk_negative_$(b));"},
    {"min", FLOATS, TWO, "return select(select(min(a, b), b, lk_isnan_$(b)), a, lk_isnan_$(a));"},
    {"max", FLOATS, TWO, "return select(select(max(a, b), b, lk_isnan_$(b)), a, lk_isnan_$(a));"},
    /* Minus zero, which no compiler can foresee. Adding it changes nothing, and ends a fusion. */
    {"nothing", FLOATS, "", "$", "return lk_bits_$((~launch.budget) << 31u);"},
    {"product", FLOATS, TWO, "return fma(a, b, lk_nothing_$());"},
    /* c + a * b, where Mesa cannot merge the product with another that has the factor a. */
    {"apart", FLOATS, "a: $, b: $, c: $", "$", "return fma(a + lk_nothing_$(), b, c);"},
    /* Lavapipe takes every f64 above 2^24 to be whole already, so these round only the part below
     * that. Each sum is exact in any order: NVIDIA's compiler cancels (x + 2^52) - 2^52. */
    {"upper", "f64", ONE,
     "let top = trunc(x * 0x1p-48) * 0x1p48;\nreturn top + trunc((x - top) * 0x1p-24) * 0x1p24;"},
    {"floor", "f32", ONE, "return floor(x);"},
    {"floor", "f64", ONE, ROUNDING("floor")},
    {"ceil", "f64", ONE, ROUNDING("ceil")},
    {"trunc", "f64", ONE, ROUNDING("trunc")},
    {"round", "f64", ONE, ROUNDING("round")},
    /* The leading half of the bits, so that a product of two is exact with no fused multiply. */
    {"half", "f32", ONE, "return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);"},
    {"half", "f64", ONE, "return bitcast<f64>((bitcast<u64>(x) >> 27u) << 27u);"},
    /* x * 2^power, in two steps since 2^power may be out of range. */
    {"scale", FLOATS, "x: $, power: $", "$",
     "let half = i32(power) / 2;\n"
     "return lk_product_$(x, ldexp($(1), half)) * ldexp($(1), i32(power) - half);"},
    /* A GPU divides by way of a reciprocal, which is zero for a divisor near the top of f32. */
    {"shrink", FLOATS, "divisor: $", "$", "return select($(1), $(0.125), abs(divisor) > 1e37);"},
    {"ratio", FLOATS, TWO,
     "return lk_product_$(a, lk_shrink_$(b)) / lk_product_$(b, lk_shrink_$(b));"},
    {"shrunkquotient", "f32", TWO,
     "return lk_quotient_$(lk_product_$(a, lk_shrink_$(b)), lk_product_$(b, lk_shrink_$(b)));"},
    {"toi32", FLOATS, "x: $", "i32",
     "if lk_isnan_$(x) { return 0; }\nreturn select(i32(x), 2147483647, x >= 2147483648.0);"},
    {"tou32", FLOATS, "x: $", "u32",
     "if lk_isnan_$(x) { return 0u; }\nreturn select(u32(x), 4294967295u, x >= 4294967296.0);"},
    {"tou8", FLOATS, "x: $", "u32", "return min(lk_tou32_$(x), 255u);"},
    {"tou16", FLOATS, "x: $", "u32", "return min(lk_tou32_$(x), 65535u);"},
    {"toi8", FLOATS, "x: $", "i32", "return clamp(lk_toi32_$(x), -128, 127);"},
    {"toi16", FLOATS, "x: $", "i32", "return clamp(lk_toi32_$(x), -32768, 32767);"},
    {"tou64", FLOATS, "x: $", "u64",
     "if lk_isnan_$(x) { return 0lu; }\nreturn select(u64(x), ~0lu, x >= 0x1p64);"},
    /* WGSL leaves the rounding of its own conversions open, and may flush subnormal halves. */
    {"fromhalf", "f32", "bits: u32", "$",
     "let size = bits & 0x7fffu;\n"
     "let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);\n"
     "let wide = select(normal, bitcast<u32>($(size) * 0x1p-24), size < 0x400u);\n"
     "return bitcast<$>(wide | ((bits & 0x8000u) << 16u));"},
    {"tohalf", "f32", "x: $", "u32",
     "let size = bitcast<u32>(x) & 0x7fffffffu;\n"
     "var half = min((size - 0x37fff001u + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);\n"
     "half = select(half, u32(round(abs(x) * 0x1p24)), size < 0x38800000u);\n"
     "return select(half, 0x7e00u, size > 0x7f800000u) | ((bitcast<u32>(x) >> 16u) & 0x8000u);"},
    {"halfadd", "f32", TWO_TO_HALF("+")},
    {"halfsub", "f32", TWO_TO_HALF("-")},
    {"halfmul", "f32", TWO_TO_HALF("*")},
    {"toi64", FLOATS, "x: $", "i64",
     "if lk_isnan_$(x) { return 0li; }\n"
     "return select(i64(x), 9223372036854775807li, x >= 9223372036854775808.0);"},
    /* One step of Newton's method makes a quotient exact wherever it can be. */
    {"quotient", "f32", TWO,
     "let q = a / b;\nlet better = fma(fma(-q, b, a), 1.0 / b, q);\n"
     "return select(better, q, q == 0.0 || lk_isnan_f32(better));"},
    /* The nearest quotient and root, a bit at a time. Neither is ever halfway between two floats.
     */
    {"unit", "f32", "", "#", "return 1u << 23u;"}, /* the lowest bit of the exponent */
    {"unit", "f64", "", "#", "return 1lu << 52u;"},
    {"scaling", FLOATS, "x: $", "#", "return bitcast<#>(abs(x)) & ~(lk_unit_$() - 1);"},
    {"digits", FLOATS, "x: $", "#", "return (bitcast<#>(x) & (lk_unit_$() - 1)) | lk_unit_$();"},
    {"normal", FLOATS, "x: $", "bool",
     "return lk_scaling_$(x) != 0 && lk_scaling_$(x) != lk_scaling_$(lk_infinity_$());"},
    {"divide", FLOATS, TWO,
     "let rough = lk_ratio_$(a, b);\n"
     "if !lk_normal_$(a) || !lk_normal_$(b) || !lk_normal_$(rough) { return rough; }\n"
     "let d = lk_digits_$(b);\nvar rest = lk_digits_$(a);\nvar q = #(0);\n"
     "var scaling = lk_scaling_$(a) - lk_scaling_$(b) + lk_scaling_$(0.5);\n"
     "if rest < d { rest += rest; scaling -= lk_unit_$(); }\n"
     "for (var bit = 2 * lk_unit_$(); bit != 0; bit >>= 1u) {\n"
     "    if rest >= d { rest -= d; q += bit; }\n    rest += rest;\n}\n"
     "return lk_signed_$(bitcast<$>(scaling + ((q + 1) >> 1u)), rough);"},
    {"root", FLOATS, ONE,
     "if !lk_normal_$(x) || x < 0.0 { return sqrt(x); }\n"
     "let twice = lk_scaling_$(x) + lk_scaling_$(1.0);\n"
     "var rest = lk_digits_$(x) << select(1u, 2u, (twice & lk_unit_$()) != 0);\nvar q = #(0);\n"
     "for (var bit = 2 * lk_unit_$(); bit != 0; bit >>= 1u) {\n"
     "    if rest >= q + q + bit { rest -= q + q + bit; q += bit; }\n    rest += rest;\n}\n"
     "return bitcast<$>(((twice >> 1u) & ~(lk_unit_$() - 1)) - lk_unit_$() + ((q + 1) >> 1u));"},
    /* Long division in binary, in which every difference is exact. */
    {"fmod", FLOATS, TWO,
     "let d = abs(b);\nvar r = abs(a);\n"
     "if d == 0.0 || r == lk_infinity_$() || lk_isnan_$(b) { return lk_nan_$(); }\n"
     "for (var i = 0; i < 2100 && r >= d; i++) {\n"
     "    let part = bitcast<$>(lk_scaling_$(r) | (lk_digits_$(d) - lk_unit_$()));\n"
     "    r -= select(part, part * 0.5, part > r);\n}\nreturn lk_signed_$(r, a);"},

    /* WGSL has these for f32 alone. */
    {"exp", "f32", ONE, "return exp(x);"},
    {"exp2", "f32", ONE, "return exp2(x);"},
    {"log", "f32", ONE, "return log(x);"},
    {"log2", "f32", ONE, "return log2(x);"},
    {"sin", "f32", ONE,
     "if abs(x) > 8192.0 { return lk_wave_$(lk_reduce_$(x, 0.0), 0); }\n"
     "return sin(lk_turn_$(x));"},
    {"cos", "f32", ONE,
     "if abs(x) > 8192.0 { return lk_wave_$(lk_reduce_$(x, 0.0), 1); }\n"
     "return cos(lk_turn_$(x));"},
    {"atan", "f32", ONE, "return atan(clamp(x, -1e18, 1e18)) + select(0.0, x, lk_isnan_$(x));"},
    /* The logarithm's error grows with the exponent, and with the result's. */
    {"power", "f32", TWO,
     "let y = b * log2(a);\nif abs(b) <= 8.0 && abs(y) <= 24.0 { return exp2(y); }\n"
     "return lk_widepower_$(a, b);"},
    /* WGSL bounds the error of a sine only from -pi to pi. */
    {"turn", "f32", ONE,
     "let turns = round(x * 0.15915494);\n"
     "return lk_apart_$(turns, -1.9353072e-3, fma(turns, -6.28125, x));"},

    /* Angles, as a remainder and a number of quarter turns. Each part of pi / 2 but the last is so
     * short that its product is exact. */
    {"nearangle", "f32", "x: $", "vec2<$>",
     "let k = round(x * 0.63661977);\nlet r = lk_apart_$(k, -4.837512969970703e-4, fma(k, "
     "-1.5703125, x));\n"
     "return vec2(lk_apart_$(k + lk_nothing_$(), -7.549789954891882e-8, r), k);"},
    {"nearangle", "f64", "x: $", "vec2<$>",
     "let k = round(x * 0.6366197723675814);\n"
     "return vec2(lk_apart_$(k, -6.077100506506192e-11, fma(k, -1.5707963267341256, x)), k);"},
    /* The bits of 1 / (2 pi) after the point, 24 to a word, as far as the type's range needs. */
    {"turnbits", "f32", "word: i32", "u32",
     "var words = array(\n"
     "    0x28be60u, 0xdb9391u, 0x054a7fu, 0x09d5f4u, 0x7d4d37u, 0x7036d8u, 0xa5664fu,\n"
     "    0x10e410u, 0x7f9458u, 0xeaf7aeu, 0xf1586du);\n"
     "return words[word];"},
    {"turnbits", "f64", "word: i32", "u32",
     "var words = array(\n"
     "    0x28be60u, 0xdb9391u, 0x054a7fu, 0x09d5f4u, 0x7d4d37u, 0x7036d8u, 0xa5664fu,\n"
     "    0x10e410u, 0x7f9458u, 0xeaf7aeu, 0xf1586du, 0xc91b8eu, 0x909374u, 0xb80192u,\n"
     "    0x4bba82u, 0x746487u, 0x3f877au, 0xc72c4au, 0x69cfbau, 0x208d7du, 0x4baed1u,\n"
     "    0x213a67u, 0x1c09adu, 0x17df90u, 0x4e6475u, 0x8e60d4u, 0xce7d27u, 0x2117e2u,\n"
     "    0xef7e4au, 0x0ec7feu, 0x25fff7u, 0x816603u, 0xfbcbc4u, 0x62d682u, 0x9b47dbu,\n"
     "    0x4d9fb3u, 0xc9f2c2u, 0x6dd3d1u, 0x8fd9a7u, 0x97fa8bu, 0x5d49eeu, 0xb1faf9u,\n"
     "    0x7c5ecfu, 0x41ce7du, 0xe294a4u, 0xba9afeu, 0xd7ec47u, 0xe35742u, 0x1580ccu,\n"
     "    0x11bf1eu);\n"
     "return words[word];"},
    /* Payne and Hanek's reduction, as a long multiplication in base 4096 that leaves out whole
     * turns. `above` and `below` are the distances to the two ends of the leading digit. */
    {"farangle", FLOATS, "x: $", "vec2<$>",
     "var y = abs(x);\nif y == lk_infinity_$() { return vec2(lk_nan_$(), 0.0); }\n"
     "var shift = 0;\nwhile y >= 4096.0 {\n    let is_huge = y >= 0x1p96;\n"
     "    y *= select($(0x1p-12), $(0x1p-96), is_huge);\n    shift += select(1, 8, is_huge);\n}\n"
     "var digits: array<u32, 6>;\n"
     "for (var j = 0; j < 6; j++) { digits[j] = u32(y); y = (y - $(u32(y))) * 4096.0; }\n"
     "var sum = 0u;\nvar above = $(0);\nvar below = $(0);\n"
     "for (var place = 11; place >= 0; place--) {\n"
     "    above = (above + $(sum & 4095u)) * 0x1p-12;\n"
     "    below = (below + $((~sum) & 4095u)) * 0x1p-12;\n    sum >>= 12u;\n"
     "    for (var j = 0; j < min(6, place + shift + 1); j++) {\n"
     "        let at = place + shift - j;\n"
     "        sum += digits[j] * ((lk_turnbits_$(at >> 1u) >> u32(12 - 12 * (at & 1))) & 4095u);\n"
     "    }\n}\n"
     "let lead = i32((sum + 512u) & 1023u) - 512;\n"
     "let r = select($(lead + 1) - below, $(lead) + above, lead >= 0) * 1.5339807878856412e-3;\n"
     "return vec2(r, $(((sum + 512u) >> 10u) & 3u)) * lk_signed_$(1.0, x);"},
    /* A remainder below `least` is found the long way too, so that it keeps all its digits. */
    {"reduce", FLOATS, "x: $, least: $", "vec2<$>",
     "let angle = lk_nearangle_$(x);\n"
     "if abs(x) > 8192.0 || (abs(angle.x) < least && abs(x) > 1.0) { return lk_farangle_$(x); }\n"
     "return angle;"},
    {"wave", FLOATS, "angle: vec2<$>, quarters: i32", "$", /* sin(angle + quarters * pi / 2) */
     "let square = angle.x * angle.x;\nlet quadrant = (i32(angle.y) + quarters) & 3;\n"
     "let is_cosine = (quadrant & 1) == 1;\nvar sum = $(1);\n" WAVE(19) WAVE(17) WAVE(15) WAVE(13)
         WAVE(11) WAVE(9) WAVE(7) WAVE(5)
             WAVE(3) "let size = select(angle.x * sum, sum, is_cosine);\n"
                     "return select(size, -size, quadrant >= 2);"},

    /* a^b for a positive a, with log2(a) as the sum of `high` and `low`. */
    {"widepower", FLOATS, TWO,
     "if a == lk_infinity_$() { return select($(0), a, b > 0.0); }\n"
     "let is_low = lk_fraction_$(a) < 0.7071;\nlet e = $(lk_exponent_$(a) - i32(is_low));\n"
     "let f = lk_fraction_$(a) * select($(1), $(2), is_low) - 1.0;\n"
     "let s = f / (2.0 + f);\nlet sh = lk_half_$(s);\nlet fh = lk_half_$(f);\n"
     "let sl = fma(-sh, f - fh, lk_apart_$(-sh, fh, fma(sh, -2.0, f))) / (2.0 + f);\n"
     "var tail = $(0);\nfor (var k = 25; k > 1; k -= 2) { tail = (tail + 1.0 / $(k)) * (s * s); }\n"
     "let rest = fma(sh, 6.244567779268147e-4, (sl + s * tail) * 2.8853900817779268);\n"
     "let high = lk_half_$(fma(sh, 2.884765625, e) + rest);\n"
     "let low = fma(sh, 2.884765625, e - high) + rest;\n"
     "let c = clamp(b, -1e30, 1e30);\nlet ch = lk_half_$(c);\nlet k = round(c * (high + low));\n"
     "if abs(k) > $(lk_range_$()) { return select($(0), lk_infinity_$(), k > 0.0); }\n"
     "let r = fma(ch, high, -k) + fma(c - ch, high, c * low);\n"
     "return lk_scale_$(lk_exp2_$(r), k);"},
    {"range", "f32", "", "i32", "return 160;"}, /* an exponent beyond all of the type's */
    {"range", "f64", "", "i32", "return 1100;"},

    /* For f64 they are Taylor series, after the usual reductions. */
    {"series", FLOATS, ONE, /* of exp(x) - 1, for x within 1/2 of zero */
     "var sum = $(0);\n" EXPONENTIAL(16) EXPONENTIAL(15) EXPONENTIAL(14) EXPONENTIAL(13)
         EXPONENTIAL(12) EXPONENTIAL(11) EXPONENTIAL(10) EXPONENTIAL(9) EXPONENTIAL(8)
             EXPONENTIAL(7) EXPONENTIAL(6) EXPONENTIAL(5) EXPONENTIAL(4) EXPONENTIAL(3)
                 EXPONENTIAL(2) EXPONENTIAL(1) "return sum;"},
    {"exp", "f64", ONE,
     "let y = lk_max_$(lk_min_$(x, 720.0), -760.0);\nlet k = round(y * 1.4426950408889634);\n"
     "let r = lk_apart_$(k, -1.9082149292705877e-10, fma(k, -0.6931471803691238, y));\n"
     "return lk_scale_$(1.0 + lk_series_$(r), k);"},
    {"exp2", "f64", ONE,
     "let y = lk_max_$(lk_min_$(x, 1030.0), -1100.0);\nlet k = round(y);\n"
     "return lk_scale_$(1.0 + lk_series_$((y - k) * 0.6931471805599453), k);"},
    {"odd", FLOATS, "x: $, square: $", "$", /* x + x * square / 3 + x * square^2 / 5 ... */
     "var sum = $(0);\n" ODD(25) ODD(23) ODD(21) ODD(19) ODD(17) ODD(15) ODD(13) ODD(11) ODD(9)
         ODD(7) ODD(5) ODD(3) ODD(1) "return x * sum;"},
    {"log", "f64", ONE,
     "if x == 0.0 { return -lk_infinity_$(); }\n"
     "if x < 0.0 || lk_isnan_$(x) { return lk_nan_$(); }\n"
     "if x == lk_infinity_$() { return x; }\nlet part = lk_fraction_$(x);\n"
     "let low = part < 0.7071;\nlet m = select(part, 2.0 * part, low);\n"
     "let s = (m - 1.0) / (m + 1.0);\n"
     "return fma($(lk_exponent_$(x) - i32(low)), 0.6931471805599453, 2.0 * lk_odd_$(s, s * s));"},
    {"log2", "f64", ONE,
     "if x > 0.0 && x < lk_infinity_$() && lk_fraction_$(x) == 0.5 { return $(lk_exponent_$(x) - "
     "1); }\n"
     "return lk_log_$(x) * 1.4426950408889634;"},
    {"sin", "f64", ONE, "return lk_wave_$(lk_reduce_$(x, 0.0), 0);"},
    {"cos", "f64", ONE, "return lk_wave_$(lk_reduce_$(x, 0.0), 1);"},
    {"atan", "f64", ONE,
     "var t = select(abs(x), 1.0 / abs(x), abs(x) > 1.0);\n"
     "t /= 1.0 + sqrt(1.0 + t * t);\nt /= 1.0 + sqrt(1.0 + t * t);\n"
     "let angle = 4.0 * lk_odd_$(t, -t * t);\n"
     "return lk_signed_$(select(angle, 1.5707963267948966 - angle, abs(x) > 1.0), x);"},
    {"power", "f64", TWO, "return lk_widepower_$(a, b);"},

    /* The rest follow from those, in forms that do not cancel near zero. */
    {"pow", FLOATS, TWO,
     "if b == 0.0 || a == 1.0 { return $(1); }\nif b == 2.0 { return a * a; }\n"
     "if lk_isnan_$(a) || lk_isnan_$(b) || (a < 0.0 && b != lk_floor_$(b)) { return lk_nan_$(); }\n"
     "let size = select(lk_power_$(abs(a), b), select($(0), lk_infinity_$(), b < 0.0), a == 0.0);\n"
     "return select(size, lk_signed_$(size, a), b - 2.0 * lk_floor_$(b * 0.5) == 1.0);"},
    {"cbrt", FLOATS, ONE,
     "let size = abs(x);\nif size == 0.0 || size == lk_infinity_$() { return x; }\n"
     "let r = lk_exp2_$(lk_log2_$(size) / 3.0);\nreturn lk_signed_$(r + (size / (r * r) - r) / "
     "3.0, "
     "x);"},
    {"expm1", FLOATS, ONE, "if abs(x) < 0.5 { return lk_series_$(x); }\nreturn lk_exp_$(x) - 1.0;"},
    {"log1p", FLOATS, ONE,
     "let s = x / (2.0 + x);\nif abs(x) < 0.3 { return 2.0 * lk_odd_$(s, s * s); }\n"
     "return lk_log_$(1.0 + x);"},
    {"log10", FLOATS, ONE, "return lk_log_$(x) * 0.4342944819032518;"},
    {"tan", FLOATS, ONE,
     "let angle = lk_reduce_$(x, 1e-3);\nreturn lk_wave_$(angle, 0) / lk_wave_$(angle, 1);"},
    {"atan2", FLOATS, TWO,
     "if lk_isnan_$(a) || lk_isnan_$(b) { return lk_nan_$(); }\n"
     "var angle = lk_atan_$(select(abs(lk_ratio_$(a, b)), $(1), abs(a) == abs(b)));\n"
     "if a == 0.0 { angle = 0.0; }\n"
     "return lk_signed_$(select(angle, 3.141592653589793 - angle, lk_negative_$(b)), a);"},
    {"asin", FLOATS, ONE, "return lk_atan2_$(x, sqrt((1.0 - x) * (1.0 + x)));"},
    {"acos", FLOATS, ONE, "return lk_atan2_$(sqrt((1.0 - x) * (1.0 + x)), x);"},
    /* exp(x) / 2 for a large x. It is finite for a little longer than exp(x) is. */
    {"halfexp", FLOATS, ONE, "return lk_exp_$(x - 1.0) * 1.3591409142295225;"},
    {"sinh", FLOATS, ONE,
     "if abs(x) > 32.0 { return lk_signed_$(lk_halfexp_$(abs(x)), x); }\n"
     "return 0.5 * (lk_expm1_$(x) - lk_expm1_$(-x));"},
    {"cosh", FLOATS, ONE,
     "if abs(x) > 32.0 { return lk_halfexp_$(abs(x)); }\n"
     "return 0.5 * (lk_exp_$(x) + lk_exp_$(-x));"},
    {"tanh", FLOATS, ONE,
     "let t = lk_expm1_$(-2.0 * abs(x));\nreturn lk_signed_$(-t / (t + 2.0), x);"},
    {"asinh", FLOATS, ONE,
     "let a = abs(x);\nif a > 1e9 { return lk_signed_$(lk_log_$(a) + 0.6931471805599453, x); }\n"
     "return lk_signed_$(lk_log1p_$(a + a * a / (1.0 + sqrt(1.0 + a * a))), x);"},
    {"acosh", FLOATS, ONE, "return lk_asinh_$(sqrt(x - 1.0) * sqrt(x + 1.0));"},
    {"atanh", FLOATS, ONE,
     "return lk_signed_$(0.5 * lk_log1p_$(2.0 * abs(x) / (1.0 - abs(x))), x);"},
    {"hypot", FLOATS, TWO,
     "let large = lk_max_$(abs(a), abs(b));\n"
     "if large == 0.0 || large == lk_infinity_$() { return large; }\n"
     "let ratio = lk_ratio_$(min(abs(a), abs(b)), large);\nreturn large * sqrt(1.0 + ratio * "
     "ratio);"},
    /* The series in which every term is positive. */
    {"erf", FLOATS, ONE,
     "if abs(x) > 6.0 { return lk_signed_$($(1), x); }\nvar term = x;\nvar sum = x;\n"
     "for (var k = 3; abs(term) > abs(sum) * 1e-17; k += 2) {\n"
     "    term *= 2.0 * x * x / $(k);\n    sum += term;\n}\n"
     "return lk_max_$(lk_min_$(1.1283791670955126 * lk_exp_$(-x * x) * sum, 1.0), -1.0);"},

    /* Keys that order as their values do, with NaN above all, and the way back. */
    {"key", "i64", "x: $, falling: bool", "u64",
     "return u64(select(x, ~x, falling)) ^ (1lu << 63u);"},
    {"key", "u64", "x: $, falling: bool", "$", "return select(x, ~x, falling);"},
    {"unkey", "u64", "key: $, falling: bool", "$", "return select(key, ~key, falling);"},
    {"key", "f64", "x: $, falling: bool", "u64",
     "if lk_isnan_$(x) { return ~0lu; }\nlet bits = bitcast<i64>(x);\n"
     "return lk_key_i64(bits ^ i64(u64(bits >> 63u) >> 1u), falling);"},
    {"unkey", "i64", "key: u64, falling: bool", "$",
     "let x = i64(key ^ (1lu << 63u));\nreturn select(x, ~x, falling);"},
    {"unkey", "f64", "key: u64, falling: bool", "$",
     "let bits = lk_unkey_i64(key, falling);\n"
     "return bitcast<f64>(bits ^ i64(u64(bits >> 63u) >> 1u));"},

    /* Integers of twice the type's bits, as words from the lowest up. */
    {"double", "i32", "x: $", "vec2<u32>", "return vec2(u32(x), u32(x >> 31u));"},
    {"double", "i64", "x: $", "vec4<u32>",
     "let words = lk_pack_$(x);\nreturn vec4(words, vec2(u32(i32(words.y) >> 31u)));"},
    {"double", "u64", "x: $", "vec4<u32>", "return vec4(lk_pack_$(x), 0u, 0u);"},
    {"plus", "i32", "a: vec2<u32>, b: vec2<u32>", "vec2<u32>",
     "let sum = a + b;\nreturn vec2(sum.x, sum.y + u32(sum.x < a.x));"},
    {"plus", "i64 u64", "a: vec4<u32>, b: vec4<u32>", "vec4<u32>",
     "let low = lk_plus_i32(a.xy, b.xy);\n"
     "let carry = ((a.y & b.y) | ((a.y | b.y) & ~low.y)) >> 31u;\n"
     "return vec4(low, lk_plus_i32(lk_plus_i32(a.zw, b.zw), vec2(carry, 0u)));"},
    /* Whether adding `term` to something wrapped round, to give `sum`. */
    {"wrapped", "u64", "sum: $, term: $", "bool", "return sum < term;"},
    {"wrapped", SIGNED, "sum: $, term: $", "bool",
     "return (((sum - term) ^ sum) & (term ^ sum)) < 0;"},

    /* Fixed point of 96 bits. For the largest term, whose biased exponent is `top`, the leading bit
     * is number 54 in f32 and 61 in f64. */
    {"biased", "f32", "x: $", "u32", "return (bitcast<u32>(x) >> 23u) & 255u;"},
    {"biased", "f64", "x: $", "u32", "return u32(bitcast<u64>(x) >> 52u) & 2047u;"},
    {"negated", "u32", "x: vec3<u32>", "vec3<u32>",
     "return ~x + vec3(1u, u32(x.x == 0u), u32((x.x | x.y) == 0u));"},
    {"fixed", "f32", "x: $, top: i32", "vec3<u32>",
     "let digits = select(lk_digits_$(x), 0u, lk_biased_$(x) == 0u);\n"
     "let down = u32(top) - lk_biased_$(x);\n"
     "var size = vec3(digits << (31u - down), (digits >> 1u) >> down, 0u);\n"
     "if down > 31u { size = vec3(((digits >> min(down - 32u, 31u)) + 1u) >> 1u, 0u, 0u); }\n"
     "return select(size, lk_negated_u32(size), lk_negative_$(x));"},
    {"fixed", "f64", "x: $, top: i32", "vec3<u32>",
     "return lk_double_i64(i64(lk_round_$(lk_scale_$(x, $(lk_point_$() - top))))).xyz;"},
    {"unfixed", FLOATS, "words: vec3<u32>, top: i32", "$",
     "let is_negative = i32(words.z) < 0;\n"
     "let parts = vec3<$>(select(words, lk_negated_u32(words), is_negative));\n"
     "let size = fma(parts.z, 0x1p64, fma(parts.y, 0x1p32, parts.x));\n"
     "return lk_scale_$(select(size, -size, is_negative), $(top - lk_point_$()));"},
    {"point", "f32", "", "i32", "return 181;"},
    {"point", "f64", "", "i32", "return 1084;"},

    /* Kahan's summation. A compiler that saw through `opaque` could cancel the correction. */
    {"opaque", "f32", ONE, "return bitcast<f32>(bitcast<u32>(x) ^ (launch.budget & 1u));"},
    {"kahan", "f32", "sum: ptr<function, $>, excess: ptr<function, $>, x: $", "",
     "let term = lk_opaque_$(x - *excess);\nlet next = *sum + term;\n"
     "let added = lk_opaque_$(lk_opaque_$(next) - *sum);\n"
     "*excess = select(added - term, 0.0, lk_biased_$(next) == 255u);\n*sum = next;"},

    /* To and from the eight bytes of a deferred scalar. */
    {"pack", "bool", "x: bool", "vec2<u32>", "return vec2(u32(x), 0u);"},
    {"pack", "i32 u32 f32", "x: $", "vec2<u32>", "return vec2(bitcast<u32>(x), 0u);"},
    {"pack", "i64 u64 f64", "x: $", "vec2<u32>",
     "let bits = bitcast<u64>(x);\nreturn vec2(u32(bits), u32(bits >> 32u));"},
    {"unpack", "bool", "words: vec2<u32>", "bool", "return words.x != 0u;"},
    {"unpack", "i32 u32 f32", "words: vec2<u32>", "$", "return bitcast<$>(words.x);"},
    {"unpack", "i64 u64 f64", "words: vec2<u32>", "$",
     "return bitcast<$>((u64(words.y) << 32u) | u64(words.x));"},

    /* Stops every later step. All writers of `last_step` write the same number. */
    {"trouble", "u32", "kind: u32", "",
     "control.last_step = launch.step;\natomicAnd(&control.calm, ~kind);"},
    /* Some drivers allow a shader only so many loop rounds, and from then on leave each loop after
     * its first. No compiler can foresee this one, which takes two or three. */
    {"looping", "u32", "", "bool",
     "var rounds = 0u;\nfor (var bits = (launch.budget & 4u) | 2u; bits != 0u; bits >>= 1u) "
     "{ rounds++; }\nreturn rounds > 1u;"},
};

static void add_for_type(Text *text, const char *pattern, const char *type) {
    for (; *pattern; pattern++) {
        int plain = (int)strcspn(pattern, "$#\n");
        text_add(text, "%.*s", plain, pattern);
        pattern += plain;
        if (!*pattern)
            return;
        if (*pattern == '\n')
            text_add(text, "\n    ");
        else
            text_add(text, "%c%s", *pattern == '$' ? type[0] : 'u', type + 1);
    }
}

void library_define(Text *text, const char *name) {
    const char *stem = name + strlen("lk_"), *type = strrchr(name, '_') + 1;
    for (const Routine *routine = ROUTINES; routine < ROUTINES + COUNT_OF(ROUTINES); routine++) {
        size_t length = strlen(routine->name);
        if (stem + length + 1 != type || strncmp(stem, routine->name, length) != 0 ||
            !strstr(routine->types, type))
            continue;
        text_add(text, "\nfn %s(", name);
        add_for_type(text, routine->parameters, type);
        text_add(text, ")%s", *routine->result ? " -> " : "");
        add_for_type(text, routine->result, type);
        text_add(text, " {\n    ");
        add_for_type(text, routine->body, type);
        text_add(text, "\n}\n");
        return;
    }
    error_throw(text->arena->error, LK_ERROR_INTERNAL, NOWHERE, "WGSL has no routine '%s'", name);
}
