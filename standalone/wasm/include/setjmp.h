/* WASI's C library has none. The compiler turns both calls into exceptions: see ../system.c. */
#pragma once

typedef struct Jump {
    void *call; /* of the function that called setjmp() */
    int label;  /* which of its setjmp()s that was */
    struct {
        struct Jump *jump;
        int value;
    } thrown; /* as the compiler's landing pad reads it */
} jmp_buf[1];

__attribute__((returns_twice)) int setjmp(jmp_buf jump);
_Noreturn void longjmp(jmp_buf jump, int value);
