#include "ir/math.h"

#include <dlfcn.h>
#include <sleef.h>
#include <stdatomic.h>
#include <stdio.h>

#include "ir/short_form.h"

/* The suffix that names a routine's error bound, in tenths of a unit in the last place. Fast math
 * takes the looser one where SLEEF has it, and where it holds over the function's whole range. */
static const char *error_bound(Op op, lk_math math) {
    switch (op) {
    case OP_FMOD: return "";
    case OP_HYPOT: return "u05";
    case OP_SIN:
    case OP_COS:
    case OP_TAN:
    case OP_ASIN:
    case OP_ACOS:
    case OP_ATAN:
    case OP_ATAN2:
    case OP_LOG: return math == LK_MATH_FAST ? "u35" : "u10";
    default: return "u10";
    }
}

#if defined(__x86_64__)

bool math_has_fma(void) {
    return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2");
}

static const char *instruction_set(int bytes) {
    if (!math_has_fma())
        return bytes == 32 ? "avx" : bytes == 16 ? "sse2" : "purec";
    return bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : bytes == 16 ? "avx2128" : "purecfma";
}

#else

bool math_has_fma(void) {
    return true;
}

static const char *instruction_set(int bytes) {
    return bytes == 16 ? "advsimd" : "purecfma";
}

#endif

/* Looks in the SLEEF that this library is linked with, which a host may have loaded privately. */
static MathRoutine find(const char *name) {
    Dl_info library;
    dladdr((const void *)Sleef_sinf_u10, &library);
    void *sleef = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void *routine = dlsym(sleef, name);
    dlclose(sleef);
    return (MathRoutine)routine;
}

MathRoutine math_routine(Op op, Type type, int bytes, lk_math math) {
    static _Atomic(MathRoutine) found[OP_COUNT][2][2][5];
    _Atomic(MathRoutine) *known = &found[op][type == LK_F64][math][bytes / 16];
    MathRoutine routine = atomic_load_explicit(known, memory_order_relaxed);
    if (!routine) {
        char name[64];
        snprintf(name, sizeof name, "Sleef_%s_%s%c%d_%s%s", math_has_fma() ? "finz" : "cinz",
                 OP_INFO[op].name, type == LK_F64 ? 'd' : 'f', bytes / type_size(type),
                 error_bound(op, math), instruction_set(bytes));
        routine = find(name);
        atomic_store_explicit(known, routine, memory_order_relaxed);
    }
    return routine;
}

Scalar math_evaluate(Op op, Type type, Scalar a, Scalar b, lk_math math) {
    const ShortForm *form = short_form_of(op, type, math);
    float result = 0;
    if (form && short_form_evaluate(form, op, a.f32, &result))
        return scalar_f32(result);
    MathRoutine routine = math_routine(op, type, type_size(type), math);
    bool binary = OP_INFO[op].arity == 2;
    if (type == LK_F32)
        return scalar_f32(binary ? ((float (*)(float, float))routine)(a.f32, b.f32)
                                 : ((float (*)(float))routine)(a.f32));
    return (Scalar){.f64 = binary ? ((double (*)(double, double))routine)(a.f64, b.f64)
                                  : ((double (*)(double))routine)(a.f64)};
}
