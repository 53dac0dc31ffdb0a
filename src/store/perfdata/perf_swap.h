/* Converts a big-endian perf.data to little-endian, in place. Trace bytes are not changed. */
#ifndef STORE_PERFDATA_PERF_SWAP_H
#define STORE_PERFDATA_PERF_SWAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/record.h"
#include "base/records.h"

/*
 * Swaps the fields that SHAPE describes, as far as they fit in SIZE. A digit is a field of that
 * many bytes, '.' skips four bytes, and '*' treats the remainder as 8-byte fields.
 */
void swap_fields(uint8_t *bytes, size_t size, const char *shape);

void swap_attr(union event_attr *attr);

/*
 * Swaps the body of a record whose header is already swapped. EVENTS provides the layout of kernel
 * records. The contents of ATTR, BUILD_ID and FEATURE records are left for their readers to swap.
 */
void swap_record(uint8_t *bytes, size_t size, const struct event_finder *events);

#endif
