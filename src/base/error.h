/*
 * An error has a cause and a remedy. The code that knows the cause fills it in, and it can be
 * copied by value.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))

enum exit_status {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

struct error {
	int errnum; /* the underlying errno, or 0 */
	bool usage; /* the command line is wrong */
	char cause[512];
	char remedy[384];
};

/* These set the cause and clear the remedy. The arguments may point into ERR. */
void error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_set_usage(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Also appends ": " and ERRNUM's text, and gives the usual remedy for common file errors. */
void error_set_errno(struct error *err, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);

void error_set_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Formats a prefix and puts it, with ": ", before the cause. The other fields do not change. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the cause and the remedy to stderr as plain text. Returns EXIT_USAGE or EXIT_FAILED. */
int error_report(const struct error *err);

/* For `return fail(err, ...);` in a function that returns false on failure. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_usage(...) (error_set_usage(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_remedy(...) (error_set_remedy(__VA_ARGS__), false)

#endif
