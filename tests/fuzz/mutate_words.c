/* libFuzzer's mutator for the language. Changing bytes nearly always breaks the syntax, so half of
 * the changes swap a word for another of its kind, which often leaves a program that runs. */
#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "tests/fuzz/target.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

enum { MOST_IN_KIND = 14, TRIES = 32 };

/* The first kind stands for every number. */
static const char *const kinds[][MOST_IN_KIND] = {
    {"0", "1", "2", "3", "7", "16", "33", "255", "65536", "2147483647", "(-1)", "(-2147483648)"},
    {"+", "-", "*", "/", "%"},
    {"&", "|", "^", "<<", ">>", "+"},
    {"<", "<=", ">", ">=", "==", "!="},
    {"&&", "||"},
    {"=", "+=", "-=", "*="},
    {"f32", "f64", "i32", "u32", "i64", "u8", "i8", "i16", "u16", "u64", "f16", "c64", "c128",
     "bool"},
    {"clamp", "wrap", "mirror", "symmetric", "odd", "fill(1)", "low odd high clamp", ""},
    {"sum", "min", "max", "set"},
    {"product", "argmin", "argmax", "scan", "sort", "argsort", "transpose", "len", "sum"},
    {"ascending", "descending", ""},
    {"abs", "sign", "floor", "round", "sqrt", "exp", "log", "sin"},
    {"break", "continue"},
    {"i", "j", "k", "t", "x", "y", "z", "n", "h", "w", "(x * 2)", "(i / 3)"},
};

typedef struct Word {
    size_t start, length;
} Word;

/* Words are runs of characters of one class. Class 0 is not part of any. */
static int class_of(uint8_t character) {
    if (isalnum(character) || character == '_')
        return 1;
    return character && strchr("+-*/%&|^<>=!", character) ? 2 : 0;
}

static Word word_at(const uint8_t *text, size_t size, size_t at) {
    int class = class_of(text[at]);
    size_t start = at, end = at;
    while (class && start > 0 && class_of(text[start - 1]) == class)
        start--;
    while (class && end < size && class_of(text[end]) == class)
        end++;
    return (Word){start, end - start};
}

static int kind_of(const uint8_t *word, size_t length) {
    if (isdigit(word[0]))
        return 0;
    for (int kind = 0; kind < COUNT_OF(kinds); kind++)
        for (int i = 0; i < MOST_IN_KIND && kinds[kind][i]; i++)
            if (strlen(kinds[kind][i]) == length && memcmp(kinds[kind][i], word, length) == 0)
                return kind;
    return -1;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    for (int tries = seed % 2 && size ? TRIES : 0; tries > 0; tries--) {
        Word word = word_at(data, size, (size_t)rand_r(&seed) % size);
        uint8_t *old = data + word.start;
        int kind = word.length ? kind_of(old, word.length) : -1;
        const char *other = kind < 0 ? NULL : kinds[kind][rand_r(&seed) % MOST_IN_KIND];
        size_t length = other ? strlen(other) : 0;
        if (other && size - word.length + length <= room) {
            memmove(old + length, old + word.length, size - word.start - word.length);
            memmove(old, other, length);
            return size - word.length + length;
        }
    }
    return LLVMFuzzerMutate(data, size, room);
}
