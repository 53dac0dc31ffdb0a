/* Allocators that abort when memory runs out. */
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void out_of_memory(void)
{
	(void)fputs("auxtop: out of memory\n", stderr);
	abort();
}

static void *checked(void *block)
{
	if (!block)
		out_of_memory();
	return block;
}

void *must_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *must_realloc(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *must_copy(const void *block, size_t count, size_t size)
{
	void *copy = must_realloc(NULL, count, size);

	if (count)
		memcpy(copy, block, count * size);
	return copy;
}

char *must_strdup(const char *text)
{
	return checked(strdup(text));
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();
	return text;
}

void *array_grow(void *items, size_t count, size_t size)
{
	/* The capacity is the next power of two, so it need not be stored. */
	if ((count & (count - 1)) == 0)
		items = must_realloc(items, count ? 2 * count : 1, size);
	memset((char *)items + count * size, 0, size);
	return items;
}
