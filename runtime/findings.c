#include "runtime/findings.h"

#include <string.h>

#include "base/memory.h"

struct lk_findings {
    Texts texts;
    char bytes[]; /* of all the texts */
};

lk_findings *findings_new(Error *error, Texts texts) {
    size_t size = sizeof(lk_findings);
    for (int format = 0; format < FORMAT_COUNT; format++)
        size += texts.of[format] ? strlen(texts.of[format]) + 1 : 0;
    lk_findings *findings = error_need(error, memory_new(size));
    char *next = findings->bytes;
    for (int format = 0; format < FORMAT_COUNT; format++) {
        if (!texts.of[format])
            continue;
        findings->texts.of[format] = next;
        next = stpcpy(next, texts.of[format]) + 1;
    }
    return findings;
}

const char *lk_findings_text(const lk_findings *findings, lk_format format) {
    return findings && (unsigned)format < FORMAT_COUNT ? findings->texts.of[format] : NULL;
}

void lk_findings_free(lk_findings *findings) {
    memory_free(findings);
}
