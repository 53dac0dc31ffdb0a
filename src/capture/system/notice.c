#include "capture/system/notice.h"

#include <stdarg.h>
#include <stdio.h>

static PRINTF_LIKE(3, 0) void notify(const struct listener *listener, bool is_warning,
				     const char *format, va_list args)
{
	char text[1000];

	(void)vsnprintf(text, sizeof(text), format, args);
	if (listener->notify)
		listener->notify(listener->context, is_warning, text);
}

void notice(const struct listener *listener, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	notify(listener, false, format, args);
	va_end(args);
}

void warning(const struct listener *listener, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	notify(listener, true, format, args);
	va_end(args);
}
