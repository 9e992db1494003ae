#include "backends/webgpu/panic.h"

#include <setjmp.h>
#include <stddef.h>
#include <unwind.h>

static _Thread_local jmp_buf *way_out;

/* The unwinder asks this of claiming_frame(). A cancelled thread unwinds with no search, and
 * passes. */
__attribute__((used)) static _Unwind_Reason_Code claim_panic(int version, _Unwind_Action actions,
                                                             _Unwind_Exception_Class kind,
                                                             struct _Unwind_Exception *exception,
                                                             struct _Unwind_Context *frame) {
    (void)version, (void)kind, (void)exception, (void)frame;
    if (actions & _UA_SEARCH_PHASE)
        longjmp(*way_out, 1);
    return _URC_CONTINUE_UNWIND;
}

/* C has no `catch`, so the assembler is told of it. 0x1b is a 32-bit relative address. Coming last,
 * the directive also keeps the call from replacing this frame. */
__attribute__((noinline)) static void claiming_frame(void (*call)(void *context), void *context) {
    call(context);
    __asm__ volatile(".cfi_personality 0x1b, claim_panic");
}

bool survive(void (*call)(void *context), void *context) {
    jmp_buf here;
    way_out = &here;
    if (setjmp(here)) {
        way_out = NULL;
        return false;
    }
    claiming_frame(call, context);
    way_out = NULL;
    return true;
}
