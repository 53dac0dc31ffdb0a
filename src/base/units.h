/* Parses and formats sizes, times and counts in human-readable form. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The parsers fail with a usage error that quotes TEXT and shows a good example. */

/* "4096", "4M", "4m", "4MiB", "4 MB", "0.5G". Every unit is a power of 1024, as in perf. */
bool parse_size(const char *text, uint64_t *bytes, struct error *err);

/* Like parse_size(), but rejects 0. */
bool parse_capacity(const char *text, uint64_t *bytes, struct error *err);

/* "250us", "2 ms", "1.5s", "10m", "2h", "1d". A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns, struct error *err);

/* Stands for the highest sampling rate that the kernel allows. */
#define HIGHEST_FREQUENCY ((uint64_t)INT32_MAX)

/* "999", "999Hz", "1k", "2.5 kHz", where k is 1000; or "max", which gives HIGHEST_FREQUENCY. */
bool parse_frequency(const char *text, uint64_t *hz, struct error *err);

/* "5", "5%", "0.5%", from 0.01 to 100. The result is in parts per million. */
bool parse_percent(const char *text, uint64_t *ppm, struct error *err);

/* A whole number from MIN to MAX, in decimal or with 0x. */
bool parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct error *err);

/* Returned by value, so that printf("%s", format_size(n).text) needs no buffer. */
struct figure {
	char text[32];
};

/* Each returns "unknown" for UNKNOWN. */
struct figure format_size(uint64_t bytes);       /* "1000B", "4M", "3.1M" */
struct figure format_rate(uint64_t bytes_per_s); /* "380M/s" */
struct figure format_duration(uint64_t ns);      /* "41 us", "1.9 s" */

#endif
