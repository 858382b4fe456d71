/* audit/shapes.c: find the secrets that can be told by their look. Each search takes time in
 * proportion to the text, which a sandbox chooses. */
#include "audit/shapes.h"

#include <ctype.h>
#include <string.h>

#include "base/scope.h"
#include "base/text.h"

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
#define TOKEN_BYTES NAME_BYTES "."
#define QUOTES "\"'"
#define VALUE_ENDS " \t\r\n;&|,)" QUOTES
#define KEY_START "-----BEGIN "

static const struct prefix {
    const char *text;
    size_t shortest; /* of the whole token */
} prefixes[] = {
    { "ghp_", 24 },      { "gho_", 24 },        { "ghu_", 24 },     { "ghs_", 24 },
    { "ghr_", 24 },      { "github_pat_", 30 }, { "glpat-", 24 },   { "sk-", 20 },
    { "sk_live_", 20 },  { "sk_test_", 20 },    { "rk_live_", 20 }, { "xoxa-", 15 },
    { "xoxb-", 15 },     { "xoxp-", 15 },       { "xoxr-", 15 },    { "xoxs-", 15 },
    { "xapp-", 15 },     { "AKIA", 20 },        { "ASIA", 20 },     { "AIza", 35 },
    { "ya29.", 25 },     { "npm_", 40 },        { "pypi-AgE", 30 }, { "hf_", 33 },
    { "dckr_pat_", 25 }, { "hvs.", 28 },        { "SG.", 40 },      { "eyJ", 30 },
};

static const char *const secret_names[] = {
    "password",   "passwd",     "passphrase",  "secret",        "token",
    "apikey",     "api_key",    "api-key",     "access_key",    "access-key",
    "secret_key", "secret-key", "private_key", "authorization",
};

static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", "Splunk " };

bool shapes_is_secret_name(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(secret_names); i++) {
        const size_t size = strlen(secret_names[i]);

        if (length >= size && strncasecmp(name + length - size, secret_names[i], size) == 0)
            return true;
    }
    return false;
}

static bool is_token(const char *text, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (length >= prefixes[i].shortest && text_starts_with(text, prefixes[i].text))
            /* npm's own settings start as its tokens do. */
            return !text_starts_with(text, "npm_config_") &&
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
static size_t hide_value(const char *word, size_t at, bool *hidden)
{
    const char quote[] = { strchr(QUOTES, word[at]) ? word[at] : '\0', '\0' };

    at += strlen(quote);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(word + at, schemes[i], strlen(schemes[i])) == 0)
            at += strlen(schemes[i]);

    const size_t length = strcspn(word + at, quote[0] ? quote : VALUE_ENDS);

    memset(hidden + at, word[at] != '$', length);
    return at + length;
}

/* NAME=VALUE, "Name: VALUE", "name": "VALUE", --name VALUE, and Bearer VALUE. */
static void hide_named_values(const char *word, bool *hidden)
{
    for (size_t at = 0; word[at += strcspn(word + at, NAME_BYTES)];) {
        const char *name = word + at;
        const size_t length = strspn(name, NAME_BYTES);
        const char *joint = name + length + (name[length] == '"');

        at += length;
        if (text_starts_with(name, schemes[0]))
            at = hide_value(word, at + 1, hidden);
        else if (shapes_is_secret_name(name, length) &&
                 (*joint == '=' || *joint == ':' ||
                  (*joint == ' ' && name[0] == '-' && joint[1] != '-')))
            at = hide_value(
                word, (size_t)(joint + 1 - word) + (*joint == '=' ? 0 : strspn(joint + 1, " ")),
                hidden);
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
    const char *key = strstr(word, KEY_START);
    const size_t name_length = strspn(word, NAME_BYTES);

    if (before[0] == '-' && word[0] != '-' && !before[strspn(before, NAME_BYTES)] &&
        shapes_is_secret_name(before, strlen(before)))
        memset(hidden, true, strlen(word));
    /* As an option of its own, its value may hold anything. */
    if (word[0] == '-' && word[name_length] == '=' && shapes_is_secret_name(word, name_length))
        memset(hidden + name_length + 1, true, strlen(word + name_length + 1));
    if (key && strstr(key, "PRIVATE KEY-----"))
        memset(hidden + (key - word), true, strlen(key));
    hide_tokens(word, hidden);
    hide_named_values(word, hidden);
    hide_url_passwords(word, hidden);
}
