#include "jit/processors.h"

#include <string.h>

#include "base/numbers.h"

/* Every list of names has a space after each. */
static const struct {
    const char *architecture;
    int vector_bytes;
    const char *names;
} PROCESSORS[] = {
    {"x86_64", 64,
     "x86-64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client "
     "icelake-server rocketlake tigerlake sapphirerapids emeraldrapids graniterapids "
     "graniterapids-d znver4 znver5 "},
    {"x86_64", 32,
     "x86-64-v3 haswell core-avx2 broadwell skylake alderlake raptorlake meteorlake "
     "arrowlake arrowlake-s lunarlake pantherlake gracemont sierraforest grandridge "
     "clearwaterforest knl knm bdver4 znver1 znver2 znver3 "},
    {"x86_64", 16,
     "generic x86-64 x86-64-v2 nocona core2 penryn nehalem corei7 westmere sandybridge "
     "corei7-avx ivybridge core-avx-i atom bonnell silvermont slm goldmont goldmont-plus "
     "tremont k8 k8-sse3 opteron opteron-sse3 athlon64 athlon64-sse3 athlon-fx amdfam10 "
     "barcelona btver1 btver2 bdver1 bdver2 bdver3 "},
    {"aarch64", 16,
     "generic a64fx ampere1 ampere1a ampere1b apple-a7 apple-a10 apple-a11 apple-a12 "
     "apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-m1 apple-m2 apple-m3 "
     "apple-m4 carmel cortex-a34 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a65 "
     "cortex-a65ae cortex-a72 cortex-a73 cortex-a75 cortex-a76 cortex-a76ae cortex-a77 "
     "cortex-a78 cortex-a78ae cortex-a78c cortex-a510 cortex-a520 cortex-a520ae "
     "cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 cortex-r82 "
     "cortex-r82ae cortex-x1 cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925 "
     "exynos-m3 exynos-m4 exynos-m5 falkor grace kryo neoverse-512tvb neoverse-e1 "
     "neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 "
     "neoverse-v3ae oryon-1 saphira thunderx thunderx2t99 thunderx3t110 thunderxt81 "
     "thunderxt83 thunderxt88 tsv110 "},
    {"wasm32", 16, "generic "},
};

/* What may follow the architecture in a triple, with or without a version. */
static const char SYSTEMS[] = "unknown pc apple none redhat suse alpine conda linux freebsd darwin "
                              "macos macosx windows gnu musl android msvc elf wasi ";

static bool is_listed(const char *names, const char *name, size_t length) {
    for (; *names; names = strchr(names, ' ') + 1)
        if (strcspn(names, " ") == length && strncmp(names, name, length) == 0)
            return true;
    return false;
}

static bool has_known_system(const char *triple) {
    for (const char *part = strchr(triple, '-'); part; part = strchr(part, '-')) {
        size_t name = strcspn(++part, "-0123456789");
        if (!is_listed(SYSTEMS, part, name) ||
            name + strspn(part + name, "0123456789.") != strcspn(part, "-"))
            return false;
    }
    return true;
}

int named_vector_bytes(Error *error, const char *triple, const char *processor) {
    const char *examples = NULL;
    size_t length = strcspn(triple, "-");
    for (int i = 0; i < COUNT_OF(PROCESSORS) && has_known_system(triple); i++) {
        const char *architecture = PROCESSORS[i].architecture;
        if (strlen(architecture) != length || strncmp(architecture, triple, length) != 0)
            continue;
        if (is_listed(PROCESSORS[i].names, processor, strlen(processor)))
            return PROCESSORS[i].vector_bytes;
        examples = *triple == 'x'   ? "x86-64-v3, haswell, icelake-server or znver4"
                   : *triple == 'w' ? "generic"
                                    : "cortex-a72, neoverse-v1 or apple-m1";
    }
    if (examples)
        error_throw(error, LK_ERROR_USAGE, NOWHERE,
                    "cannot compile for the unknown processor '%s'; use LLVM's name for it, such "
                    "as %s",
                    processor, examples);
    error_throw(
        error, LK_ERROR_USAGE, NOWHERE,
        "cannot compile for '%s': the target's triple must be for x86_64, aarch64 or wasm32, as in "
        "x86_64-linux-gnu",
        triple);
}

int target_host_vector_bytes(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return 64;
    return __builtin_cpu_supports("avx2") ? 32 : 16;
#else
    return 16;
#endif
}
