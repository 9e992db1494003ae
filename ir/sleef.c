/* The only file that uses SLEEF. An exported library has a math_routine() of its own. */
#include "ir/sleef.h"

#include <dlfcn.h>
#include <sleef.h>
#include <stdatomic.h>
#include <stdio.h>

#include "ir/math.h"

#if defined(__x86_64__)
static const bool IS_X86 = true;
#else
static const bool IS_X86 = false;
#endif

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

static const char *instruction_set(int bytes, bool is_x86, bool has_fma) {
    if (!is_x86)
        return bytes == 16 ? "advsimd" : "purecfma";
    if (!has_fma)
        return bytes == 32 ? "avx" : bytes == 16 ? "sse2" : "purec";
    return bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : bytes == 16 ? "avx2128" : "purecfma";
}

SleefName sleef_name(Op op, Type type, int bytes, lk_math math, bool is_x86, bool has_fma) {
    SleefName name;
    snprintf(name.text, sizeof name.text, "Sleef_%s_%s%c%d_%s%s", has_fma ? "finz" : "cinz",
             OP_INFO[op].name, type == LK_F64 ? 'd' : 'f', bytes / type_size(type),
             error_bound(op, math), instruction_set(bytes, is_x86, has_fma));
    return name;
}

const char *sleef_library_path(void) {
    Dl_info library;
    dladdr((const void *)Sleef_sinf_u10, &library);
    return library.dli_fname;
}

/* Looks in the SLEEF that this library is linked with, which a host may have loaded privately. */
static MathRoutine find(const char *name) {
    void *sleef = dlopen(sleef_library_path(), RTLD_LAZY | RTLD_NOLOAD);
    void *routine = dlsym(sleef, name);
    dlclose(sleef);
    return (MathRoutine)routine;
}

MathRoutine math_routine(Op op, Type type, int bytes, lk_math math) {
    static _Atomic(MathRoutine) found[OP_COUNT][2][2][5];
    _Atomic(MathRoutine) *known = &found[op][type == LK_F64][math][bytes / 16];
    MathRoutine routine = atomic_load_explicit(known, memory_order_relaxed);
    if (!routine) {
        routine = find(sleef_name(op, type, bytes, math, IS_X86, math_has_fma()).text);
        atomic_store_explicit(known, routine, memory_order_relaxed);
    }
    return routine;
}
