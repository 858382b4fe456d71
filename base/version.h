/* base/version.h: the release that both programs belong to. */
#pragma once

#define VERSION "0.1.0"
