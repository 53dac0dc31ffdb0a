/* A fake app/control/control.h, for a recording that can only list its functions. */
#include <string.h>

#include "app/control/control.h"
#include "base/numbers.h"
#include "screen/stand_in.h"

json_t *control_write_request(const struct request *request)
{
	return json_text(request->text);
}

json_t *control_ask_within(const char *ring, json_t *request, int timeout_s, struct error *err)
{
	static const char *const functions[][2] = {
		{ "_start", "gateway" },
		{ "parse_order", "gateway" },
		{ "on_order", "gateway" },
		{ "main", "gateway" },
		{ "on_order", "gateway" },
		{ "book::Ladder<book::Price, book::Quantity, "
		  "book::PoolAllocator>::match_resting_orders",
		  "libbook.so.2" },
		{ HOSTILE_TEXT, "libbook.so.2" },
		{ "main", "libbook.so.2" },
	};
	json_t *list = json_array();

	(void)ring;
	(void)timeout_s;
	(void)err;
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (strstr(functions[i][0], json_string_value(request)))
			json_array_append_new(list, json_pack("{soso}", "name",
							      json_text(functions[i][0]), "object",
							      json_text(functions[i][1])));
	json_decref(request);
	return json_pack("{soso}", "count", json_count(json_array_size(list)), "functions", list);
}
