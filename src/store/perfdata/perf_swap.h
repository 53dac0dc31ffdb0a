/* Turning a big-endian perf.data little-endian, in place. Trace bytes stay as they are. */
#ifndef STORE_PERFDATA_PERF_SWAP_H
#define STORE_PERFDATA_PERF_SWAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/record.h"
#include "base/records.h"

/*
 * Swaps the fields that SHAPE gives, as far as they fit in SIZE. A digit is a field of so many
 * bytes, '.' skips four bytes, and '*' takes all the rest as 8-byte fields.
 */
void swap_fields(uint8_t *bytes, size_t size, const char *shape);

void swap_attr(union event_attr *attr);

/*
 * Swaps the body of a record whose header has been swapped. EVENTS tells how a kernel record is
 * laid out. What perf's ATTR, BUILD_ID and FEATURE records carry is left to their readers.
 */
void swap_record(uint8_t *bytes, size_t size, const struct event_finder *events);

#endif
