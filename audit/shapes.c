/* audit/shapes.c: find the secrets that can be told by their look. Each search takes time in
 * proportion to the text, which a sandbox chooses. */
#include "audit/shapes.h"

#include <ctype.h>
#include <string.h>

#include "base/scope.h"
#include "base/text.h"

#define CAPITALS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define NAME_BYTES CAPITALS_AND_DIGITS SMALL_LETTERS "_-"
#define TOKEN_BYTES NAME_BYTES "."
#define QUOTES "\"'"
#define VALUE_ENDS " \t\r\n;&|,)" QUOTES
#define KEY_START "PRIVATE KEY-----"
#define KEY_END "-----END"
#define KEY_BYTES NAME_BYTES "+/=\\\r\n :,"

enum { AWS_ID_LENGTH = 20, TOKEN_SAMPLE = 64 };

static const struct prefix {
    const char *text;
    size_t shortest; /* of the whole token */
} prefixes[] = {
    { "ghp_", 24 },     { "gho_", 24 },        { "ghu_", 24 },      { "ghs_", 24 },
    { "ghr_", 24 },     { "github_pat_", 30 }, { "glpat-", 24 },    { "sk-", 20 },
    { "sk_live_", 20 }, { "sk_test_", 20 },    { "rk_live_", 20 },  { "xoxa-", 15 },
    { "xoxb-", 15 },    { "xoxp-", 15 },       { "xoxr-", 15 },     { "xoxs-", 15 },
    { "xapp-", 15 },    { "AIza", 35 },        { "ya29.", 25 },     { "npm_", 40 },
    { "pypi-AgE", 30 }, { "hf_", 33 },         { "dckr_pat_", 25 }, { "hvs.", 28 },
    { "SG.", 40 },      { "eyJ", 30 },
};

static const char *const secret_names[] = {
    "password", "passwd",    "passphrase", "secret",     "token",
    "apikey",   "accesskey", "secretkey",  "privatekey", "authorization",
};

static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", "Splunk " };

/* Whatever its case, and however its words are joined. */
static bool name_ends_in(const char *name, size_t length, const char *ending)
{
    size_t left = strlen(ending);

    for (; left > 0 && length > 0; length--)
        if (!strchr("-_", name[length - 1]) &&
            tolower((unsigned char)name[length - 1]) != ending[--left])
            return false;
    return left == 0;
}

bool shapes_is_secret_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(secret_names); i++)
        if (name_ends_in(name, length, secret_names[i]))
            return true;
    return false;
}

static size_t count_capitals_and_digits(const char *text, size_t length)
{
    size_t count = 0;

    for (size_t i = 0; i < length && i < TOKEN_SAMPLE; i++)
        count += isupper((unsigned char)text[i]) || isdigit((unsigned char)text[i]);
    return count;
}

static bool is_token(const char *text, size_t length)
{
    if (text_starts_with(text, "AKIA") || text_starts_with(text, "ASIA"))
        return length >= AWS_ID_LENGTH &&
               count_capitals_and_digits(text, AWS_ID_LENGTH) == AWS_ID_LENGTH;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (length >= prefixes[i].shortest && text_starts_with(text, prefixes[i].text))
            /* Plain words are no token, and npm's own settings start as its tokens do. */
            return count_capitals_and_digits(text, length) > 0 &&
                   !text_starts_with(text, "npm_config_") &&
                   !text_starts_with(text, "npm_package_");
    return false;
}

static void hide_tokens(const char *word, bool *hidden)
{
    for (size_t at = 0, end = 0; word[at]; at++) {
        if (at >= end)
            end = at + strspn(word + at, TOKEN_BYTES);
        if ((at == 0 || !isalnum((unsigned char)word[at - 1])) && is_token(word + at, end - at)) {
            memset(hidden + at, true, end - at);
            at = end - 1;
        }
    }
}

/* Returns where the value ends. A variable's name in its place is no secret. */
static size_t hide_value(const char *word, size_t at, const char *ends, bool *hidden)
{
    const char quote[] = { strchr(QUOTES, word[at]) ? word[at] : '\0', '\0' };

    at += strlen(quote);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(word + at, schemes[i], strlen(schemes[i])) == 0)
            at += strlen(schemes[i]);

    const size_t length = strcspn(word + at, quote[0] ? quote : ends);

    if (word[at] != '$')
        memset(hidden + at, true, length);
    return at + length;
}

/* NAME=VALUE, "Name: VALUE", "name": "VALUE", name = VALUE, --name VALUE, and Bearer VALUE. */
static void hide_named_values(const char *word, bool *hidden)
{
    for (size_t at = 0; word[at += strcspn(word + at, NAME_BYTES)];) {
        const char *name = word + at;
        const size_t length = strspn(name, NAME_BYTES);
        const char *end = name + length + (name[length] && strchr(QUOTES, name[length]));
        const char *joint = end + strspn(end, " ");
        const bool is_header = *joint == ':' && name_ends_in(name, length, "authorization");

        at += length;
        if (text_starts_with(name, schemes[0]))
            at = hide_value(word, at + 1, VALUE_ENDS, hidden);
        else if (!shapes_is_secret_name(name, length))
            continue;
        else if (*joint == '=' && joint == end)
            at = hide_value(word, (size_t)(joint + 1 - word), VALUE_ENDS, hidden);
        else if (*joint == '=' || *joint == ':')
            at = hide_value(word, (size_t)(joint + 1 - word) + strspn(joint + 1, " "),
                            is_header ? "\r\n" QUOTES : VALUE_ENDS, hidden);
        else if (joint > end && name[0] == '-' && *joint != '-')
            at = hide_value(word, (size_t)(joint - word), VALUE_ENDS, hidden);
    }
}

/* The armour stays, and so does a command that only looks for it. */
static void hide_keys(const char *word, bool *hidden)
{
    for (const char *at = word; (at = strstr(at, KEY_START));) {
        const char *body = at + strlen(KEY_START);

        for (at = body; *at && strchr(KEY_BYTES, *at) && !text_starts_with(at, KEY_END);)
            at++;
        memset(hidden + (body - word), true, (size_t)(at - body));
        /* The closing line ends as the opening one does. */
        if (text_starts_with(at, KEY_END))
            at = strstr(at, KEY_START) ?: strchr(at, '\0');
        at += *at != '\0';
    }
}

static void hide_url_passwords(const char *word, bool *hidden)
{
    for (const char *at = word; (at = strstr(at, "://"));) {
        at += strlen("://");

        const size_t length = strcspn(at, "/ \t\r\n" QUOTES);
        const char *colon = memchr(at, ':', length), *end = memrchr(at, '@', length);

        if (colon && end && colon < end)
            memset(hidden + (colon + 1 - word), true, (size_t)(end - colon - 1));
    }
}

void shapes_hide(const char *before, const char *word, bool *hidden)
{
    const size_t name_length = strspn(word, NAME_BYTES), before_length = strlen(before);
    const bool is_after_option = before[0] == '-' && !before[strspn(before, NAME_BYTES)];
    const bool is_script = is_after_option && before[1] != '-' && before[before_length - 1] == 'c';

    if (is_after_option && word[0] != '-' && shapes_is_secret_name(before, before_length))
        memset(hidden, true, strlen(word));
    hide_named_values(word, hidden);
    /* As an argument of its own, its value may hold anything. */
    if (!is_script && word[name_length] == '=' && shapes_is_secret_name(word, name_length))
        memset(hidden + name_length + 1, true, strlen(word + name_length + 1));
    hide_keys(word, hidden);
    hide_tokens(word, hidden);
    hide_url_passwords(word, hidden);
}
