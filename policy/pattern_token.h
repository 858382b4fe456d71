/* policy/pattern_token.h: read a pattern one token at a time. */
#pragma once
#include "policy/automaton/byte_set.h"

enum pattern_token_kind {
    PATTERN_END,
    PATTERN_BYTE,
    PATTERN_SET, /* `?` too */
    PATTERN_STAR,
    PATTERN_TWO_STARS,
    PATTERN_SLASH,
    PATTERN_OPEN,
    PATTERN_COMMA, /* a plain byte where it is outside braces */
    PATTERN_CLOSE,
    PATTERN_BROKEN,
};

struct pattern_token {
    enum pattern_token_kind kind;
    unsigned char byte;  /* BYTE and COMMA */
    struct byte_set set; /* SET: the first bytes that it takes; 0 is one if it takes non-ASCII */
    const char *problem; /* BROKEN: the cause and the fix */
};

/* Moves `*at` past one token, but never past the end. */
enum pattern_token_kind pattern_token_read(const char **at, struct pattern_token *out);
