/* base/json.h: look into cJSON's trees. Each accepts NULL, and a value of the wrong type. */
#pragma once
#include <cjson/cJSON.h>

/* Fits SCOPED(). */
static inline void json_release(cJSON **json)
{
    cJSON_Delete(*json);
}

static inline cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* "" if the member is not text. */
static inline char *json_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_member(object, key)) ?: (char *)"";
}

/* 0 if the member is not a number. */
static inline double json_number(const cJSON *object, const char *key)
{
    const cJSON *value = json_member(object, key);

    return cJSON_IsNumber(value) ? value->valuedouble : 0;
}
