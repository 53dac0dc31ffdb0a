/* Conversions between auxtop's values and Jansson's. */
#include "base/json.h"

#include <errno.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/text.h"

json_t *json_text(const char *text)
{
	struct bytes valid = { 0 };
	json_t *value;

	if (!text)
		return json_null();
	while (*text) {
		uint32_t code;
		size_t length = text_decode(text, &code);

		bytes_add(&valid, length ? text : "\xef\xbf\xbd", length ? length : 3);
		text += length ? length : 1;
	}
	bytes_add_zeros(&valid, 1);
	value = json_string((const char *)valid.data);
	bytes_free(&valid);
	return value;
}

json_t *json_count(uint64_t count)
{
	return count > INT64_MAX ? json_null() : json_integer((json_int_t)count);
}

json_t *json_id(int32_t id)
{
	return id < 0 ? json_null() : json_integer(id);
}

uint64_t json_count_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (!json_is_integer(value) || json_integer_value(value) < 0)
		return UNKNOWN;
	return (uint64_t)json_integer_value(value);
}

struct json_plain json_plain(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));
	struct json_plain plain;

	text_plain(plain.text, sizeof(plain.text), value ? value : "");
	return plain;
}

bool json_print(json_t *value, struct error *err)
{
	size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6);
	bool done = !json_dumpf(value, stdout, flags) && putchar('\n') != EOF && !fflush(stdout);

	if (!done)
		error_set_errno(err, errno, "cannot write to standard output");
	json_decref(value);
	return done;
}
