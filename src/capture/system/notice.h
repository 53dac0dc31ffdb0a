/* Passes notices and warnings to a listener, because the capture layer never prints. */
#ifndef CAPTURE_SYSTEM_NOTICE_H
#define CAPTURE_SYSTEM_NOTICE_H

#include <stdbool.h>

#include "base/error.h"

struct listener {
	void (*notify)(void *context, bool warning, const char *text); /* may be NULL */
	void *context;
};

void notice(const struct listener *listener, const char *format, ...) PRINTF_LIKE(2, 3);
void warning(const struct listener *listener, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
