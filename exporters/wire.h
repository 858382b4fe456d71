/* exporters/wire.h: a libcurl handle that verifies its peer, and gives up in time. */
#pragma once
#include <curl/curl.h>

#include "exporters/destination.h"

struct wire {
    const struct destination_settings *settings;
    CURL *curl;
    char detail[CURL_ERROR_SIZE];
};

/* Connects to nothing yet. `wire` must stay where it is. */
void wire_open(struct wire *wire, const struct destination_settings *settings, const char *url);

void wire_close(struct wire *wire);

/* Describes a failure of libcurl's, and returns it as error_set() does. */
int wire_fail(const struct wire *wire, CURLcode code, struct error *err);
