/* policy/load/syntax.c: drive libyaml, and turn its complaints into causes and fixes. */
#include "policy/load/syntax.h"

#include <string.h>

#include "base/arena.h"
#include "base/scope.h"
#include "policy/origin.h"

enum { MAX_TAG_DIRECTIVES = 64, MAX_SHOWN = 200 };

#define QUOTE_STAR "YAML reads a leading * as an alias, so put the pattern in quotes: "
#define QUOTE_SPECIAL                                                                              \
    "put quotes round an entry that holds [ ] { } or starts with a colon, as in \"${HOME}\""

/* The first row whose words are in libyaml's problem or context applies. */
static const struct hint {
    const char *words, *fix;
    bool at_context; /* the mistake is where the construct began */
} hints[] = {
    { "an alias", QUOTE_STAR "\"**/.env\"", true },
    { "an anchor", "YAML reads a leading & as an anchor, so put the text in quotes", true },
    { "a tag", "YAML reads a leading ! as a tag, so put the text in quotes", true },
    { "tab character", "indent with spaces, not tabs", false },
    { "cannot start any token",
      "put text that starts with @, % or ` in quotes, and remove any ``` lines", false },
    { "Unicode character escape", "write the character itself, or its whole number: \\U0001F600",
      false },
    { "escape", "use single quotes round text that holds a backslash", false },
    { "hexdecimal", "use single quotes round text that holds a backslash", false },
    { "quoted scalar", "close the quote that opens here", true },
    { "simple key", "write key: value, with a space after the colon, or - entry", true },
    { "mapping values",
      "check the indentation, and that each key here and above ends in a colon and an "
      "ordinary space",
      false },
    { "sequence entries", "start a list on the next line, or write it as [a, b]", false },
    { "flow sequence", "close the [ and separate entries with commas; " QUOTE_SPECIAL, false },
    { "flow mapping", "close the { and separate entries with commas; " QUOTE_SPECIAL, false },
    { "flow node", "close each [ and {, and " QUOTE_SPECIAL, false },
    { "",
      "line up the keys or dashes of one level, and put quotes round the whole of an entry "
      "that starts with [, { or a quote",
      false },
};

static void move_to(struct syntax *syntax, yaml_mark_t mark)
{
    syntax->origin.line = (unsigned)mark.line + 1;
    syntax->origin.column = (unsigned)mark.column + 1;
}

static void move_to_offset(struct syntax *syntax, size_t offset)
{
    yaml_mark_t mark = { 0 };

    for (size_t i = 0; i < offset && i < syntax->size; i++) {
        const unsigned char byte = syntax->bytes[i];

        if (byte == '\n')
            mark = (yaml_mark_t){ .line = mark.line + 1 };
        else if (byte != '\0' && (byte & 0xc0) != 0x80)
            mark.column++;
    }
    move_to(syntax, mark);
}

/* The length of the pattern that libyaml took for an alias, in the text that it has decoded; or 0
 * if that no longer holds all of it, or quotes alone would not mend it. */
static int find_starred(const struct syntax *syntax, const char **out)
{
    const yaml_parser_t *parser = &syntax->parser;
    const char *end = (const char *)parser->buffer.last;
    const size_t passed = parser->problem_mark.index - parser->context_mark.index;
    int depth = 0;

    if (passed > (size_t)(parser->buffer.pointer - parser->buffer.start))
        return 0;
    *out = (const char *)parser->buffer.pointer - passed;
    for (const char *at = *out; at < *out + MAX_SHOWN; at++) {
        if (at == end)
            return parser->offset == syntax->size ? (int)(at - *out) : 0;
        if (strchr(" \t\r\n", *at) || (depth == 0 && strchr(",]}", *at)))
            return (int)(at - *out);
        if (strchr("\"\\", *at))
            return 0;
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    return 0;
}

/* Text that is copied from a page often has one. libyaml then stumbles lines later. */
static bool find_no_break_space(struct syntax *syntax, const char *problem)
{
    const char *found = memmem(syntax->bytes, syntax->size, ":\u00a0", strlen(":\u00a0"));

    if (!found || !(strstr(problem, "mapping values") || strstr(problem, "<document start>")))
        return false;
    move_to_offset(syntax, (size_t)(found + 1 - syntax->bytes));
    return syntax->origin.line <= syntax->parser.problem_mark.line + 1;
}

static int explain_problem(struct syntax *syntax, struct error *err)
{
    const yaml_parser_t *parser = &syntax->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    const char *context = parser->context ? parser->context : "";
    const struct hint *hint = hints;

    if (parser->error == YAML_READER_ERROR) {
        move_to_offset(syntax, parser->problem_offset);
        return origin_fail(&syntax->origin, err,
                           "%s; save the file as UTF-8 text, with no NUL or control characters",
                           problem);
    }
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        problem = "found a tab character";
    if (find_no_break_space(syntax, problem))
        return origin_fail(&syntax->origin, err,
                           "invalid YAML: a no-break space follows this colon; type an ordinary "
                           "space");
    while (!strstr(problem, hint->words) && !strstr(context, hint->words))
        hint++;
    move_to(syntax, hint->at_context ? parser->context_mark : parser->problem_mark);

    const char *starred = "";
    const int length = hint == hints ? find_starred(syntax, &starred) : 0;

    if (length > 0)
        return origin_fail(&syntax->origin, err, "invalid YAML: " QUOTE_STAR "\"%.*s\"", length,
                           starred);
    return origin_fail(&syntax->origin, err, "invalid YAML: %s; %s", problem, hint->fix);
}

/* libyaml compares each %TAG line with all those before it, and gives no event until it is done. */
static int limit_directives(struct syntax *syntax, const char *spelling, size_t length,
                            struct error *err)
{
    const char *end = syntax->bytes + syntax->size, *at = syntax->bytes;

    for (unsigned seen = 0; (at = memmem(at, (size_t)(end - at), spelling, length)); at++) {
        if (++seen <= MAX_TAG_DIRECTIVES)
            continue;
        move_to_offset(syntax, (size_t)(at - syntax->bytes));
        return origin_fail(&syntax->origin, err,
                           "the file passes the limit of %d %%TAG directives; remove them",
                           MAX_TAG_DIRECTIVES);
    }
    return 0;
}

int syntax_open(struct syntax *syntax, const struct policy_origin *file, const char *bytes,
                size_t size, struct error *err)
{
    static const char narrow[] = "%TAG", wide[] = "%\0T\0A\0G";

    syntax->origin = *file;
    syntax->bytes = bytes;
    syntax->size = size;
    if (limit_directives(syntax, narrow, sizeof(narrow) - 1, err) < 0 ||
        limit_directives(syntax, wide, sizeof(wide) - 1, err) < 0)
        return error_result(err);
    move_to_offset(syntax, 0);
    memory_or_abort(yaml_parser_initialize(&syntax->parser) ? syntax : NULL);
    yaml_parser_set_input_string(&syntax->parser, (const unsigned char *)bytes, size);
    return 0;
}

struct properties {
    const yaml_char_t *anchor, *tag;
};

static struct properties properties_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (struct properties){ event->data.scalar.anchor, event->data.scalar.tag };
    case YAML_SEQUENCE_START_EVENT:
        return (struct properties){ event->data.sequence_start.anchor,
                                    event->data.sequence_start.tag };
    case YAML_MAPPING_START_EVENT:
        return (struct properties){ event->data.mapping_start.anchor,
                                    event->data.mapping_start.tag };
    default:
        return (struct properties){ 0 };
    }
}

const char *syntax_anchor(const struct syntax *syntax)
{
    return (const char *)properties_of(&syntax->event).anchor;
}

static int check_tag(struct syntax *syntax, struct error *err)
{
    const char *tag = (const char *)properties_of(&syntax->event).tag;

    if (tag && (syntax->event.type != YAML_SCALAR_EVENT || strcmp(tag, YAML_STR_TAG) != 0))
        return origin_fail(&syntax->origin, err,
                           "YAML reads a leading ! as a tag, and tags mean nothing here; remove "
                           "it, or put the text in quotes");
    return 0;
}

static int advance(struct syntax *syntax, struct error *err)
{
    yaml_event_delete(&syntax->event);
    if (!yaml_parser_parse(&syntax->parser, &syntax->event))
        return explain_problem(syntax, err);
    move_to(syntax, syntax->event.start_mark);
    return check_tag(syntax, err);
}

/* Moves from a document's start to its first node; or, if it has none, to its end. */
static int enter_document(struct syntax *syntax, struct error *err)
{
    const struct policy_origin marker = syntax->origin;
    const yaml_event_t *event = &syntax->event;

    if (advance(syntax, err) < 0)
        return error_result(err);
    if (event->type == YAML_SCALAR_EVENT && event->start_mark.index == event->end_mark.index)
        return advance(syntax, err);
    if (MOVE(syntax->in_document, true))
        return origin_fail(&marker, err,
                           "a second YAML document starts here; remove the ---, or move what "
                           "follows to a file of its own");
    return 0;
}

int syntax_next(struct syntax *syntax, struct error *err)
{
    const yaml_event_t *event = &syntax->event;

    do {
        if (advance(syntax, err) < 0 ||
            (event->type == YAML_DOCUMENT_START_EVENT && enter_document(syntax, err) < 0))
            return error_result(err);
    } while (event->type == YAML_STREAM_START_EVENT || event->type == YAML_DOCUMENT_END_EVENT);
    return 0;
}

void syntax_close(struct syntax *syntax)
{
    yaml_event_delete(&syntax->event);
    yaml_parser_delete(&syntax->parser);
}
