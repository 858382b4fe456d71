/* bpf/shared.h: every type that the kernel programs share with user space. */
#pragma once
#include <linux/types.h>

/* Names the folder of pins. Raise it when a map's layout or meaning changes. */
#define SHARED_LAYOUT_VERSION 1

/* ---- The table: one automaton that judges paths and addresses ----
 *
 * A table is an array of 32-bit cells, each `value << 8 | label`. A state is the index of its row;
 * rows overlap, and no two start at the same cell. For a state S and a byte B other than 0:
 *
 *   cells[S + B], if its label is B     the next state
 *   cells[S + TABLE_COLUMN_DEFAULT]     the next state for every other byte; label 0
 *   cells[S + TABLE_COLUMN_VERDICT]     the index of a struct table_verdict; label 0
 *
 * Unused cells are 0. The start state is TABLE_START. */
#define TABLE_START 0
#define TABLE_COLUMN_DEFAULT 0
#define TABLE_COLUMN_VERDICT 256
#define TABLE_LABEL_BITS 8
#define TABLE_MAX_CELLS (1U << 21)
#define TABLE_STORE_CELLS (1U << 23) /* all sandboxes' tables together */

enum table_right {
    TABLE_READ,
    TABLE_WRITE,
    TABLE_EXEC,
    TABLE_MAP,     /* map as code */
    TABLE_SYMLINK, /* be a symlink: writable, and no ancestor of a stricter rule */
    TABLE_NET,     /* for the keys below */
    TABLE_RIGHTS,
};
#define TABLE_BIT(right) (1U << (right))
#define TABLE_FINAL (1U << 31) /* no further byte changes the state */

/* What holds if the key ends in this state. */
struct table_verdict {
    __u32 rights;             /* TABLE_BIT()s and TABLE_FINAL */
    __u32 tree;               /* equal for two directories just when READ, WRITE and SYMLINK are
                                 equal for everything beneath them */
    __u32 rule[TABLE_RIGHTS]; /* the label of the rule that granted or refused; 0 for none */
};

/* A key is an absolute path or one of these. Numbers are big-endian, a letter for each four bits.
 *   '4', 8 letters, ':', 4 letters     an IPv4 address and port to connect or send to
 *   '6', 32 letters, ':', 4 letters    the same for IPv6
 *   'l', 4 letters                     a port that other hosts may reach */
#define TABLE_KEY_IPV4 '4'
#define TABLE_KEY_IPV6 '6'
#define TABLE_KEY_LISTEN 'l'
#define TABLE_KEY_PORT ':'
#define TABLE_KEY_DIGIT(nibble) ('a' + (nibble))
