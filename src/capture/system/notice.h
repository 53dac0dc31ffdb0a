/* How capture tells the user something that is no failure. It never prints. */
#ifndef CAPTURE_SYSTEM_NOTICE_H
#define CAPTURE_SYSTEM_NOTICE_H

#include <stdbool.h>

#include "base/error.h"

struct listener {
	void (*notify)(void *context, bool warning, const char *text); /* NULL: nobody listens */
	void *context;
};

void notice(const struct listener *listener, const char *format, ...) PRINTF_LIKE(2, 3);
void warning(const struct listener *listener, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
