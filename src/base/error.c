/* Builds and prints errors. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static PRINTF_LIKE(2, 0) void set_cause(struct error *err, const char *format, va_list args)
{
	struct error fresh = { 0 };

	(void)vsnprintf(fresh.cause, sizeof(fresh.cause), format, args);
	*err = fresh;
}

void error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_cause(err, format, args);
	va_end(args);
}

void error_set_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_cause(err, format, args);
	va_end(args);
	err->usage = true;
}

static const char *usual_remedy(int errnum)
{
	switch (errnum) {
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
	case ENAMETOOLONG:
		return "check the path";
	case EACCES:
	case EPERM:
		return "check the permissions, or run as a user who has them";
	case ENOSPC:
	case EDQUOT:
		return "free some space on that file system, or write to another";
	case EROFS:
		return "choose a writable file system";
	case EIO:
		return "check the disk; the kernel log may say more";
	case EMFILE:
		return "raise the limit on open files (ulimit -n)";
	case ENOMEM:
		return "free some memory, or use smaller sizes";
	default:
		return "";
	}
}

void error_set_errno(struct error *err, int errnum, const char *format, ...)
{
	char scratch[128];
	va_list args;

	va_start(args, format);
	set_cause(err, format, args);
	va_end(args);
	text_append(err->cause, sizeof(err->cause), ": %s",
		    strerror_r(errnum, scratch, sizeof(scratch)));
	text_copy(err->remedy, sizeof(err->remedy), usual_remedy(errnum));
	err->errnum = errnum;
}

void error_set_remedy(struct error *err, const char *format, ...)
{
	char remedy[sizeof(err->remedy)];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(remedy, sizeof(remedy), format, args);
	va_end(args);
	text_copy(err->remedy, sizeof(err->remedy), remedy);
}

void error_prefix(struct error *err, const char *format, ...)
{
	char cause[sizeof(err->cause)];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	text_append(cause, sizeof(cause), ": %s", err->cause);
	text_copy(err->cause, sizeof(err->cause), cause);
}

int error_report(const struct error *err)
{
	char plain[4 * sizeof(err->cause)];

	(void)fprintf(stderr, "auxtop: %s\n", text_plain(plain, sizeof(plain), err->cause));
	if (err->remedy[0])
		(void)fprintf(stderr, "  remedy: %s\n",
			      text_plain(plain, sizeof(plain), err->remedy));
	return err->usage ? EXIT_USAGE : EXIT_FAILED;
}
