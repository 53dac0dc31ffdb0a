/* Helpers on top of Jansson for the conventions that all JSON output shares. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Makes a string from any bytes. Invalid UTF-8 becomes U+FFFD, and NULL becomes null. */
json_t *json_text(const char *text);

/* Makes an integer. UNKNOWN becomes null. */
json_t *json_count(uint64_t count);

/* Makes a CPU or thread number. A negative one becomes null. */
json_t *json_id(int32_t id);

/* The inverse of json_count(). Returns UNKNOWN for anything except a non-negative integer. */
uint64_t json_count_at(const json_t *object, const char *key);

/* Returns the string under KEY, escaped for a terminal, or an empty string if there is none. */
struct json_plain {
	char text[2048];
} json_plain(const json_t *object, const char *key);

/* Prints VALUE to stdout in ASCII, and releases it. Fails if stdout cannot be written. */
bool json_print(json_t *value, struct error *err);

#endif
