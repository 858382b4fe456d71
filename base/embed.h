/* base/embed.h: put a file's bytes in the program. */
#pragma once

/* Defines `name`, followed by a NUL, and `name_end`. The path is looked up from the top of the
 * source tree and in the build's output; the Makefile must name it as a prerequisite. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".balign 8\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n"                 \
            ".popsection");                                                                        \
    extern const char(name)[] __attribute__((visibility("hidden"))),                               \
        name##_end[] __attribute__((visibility("hidden")))
