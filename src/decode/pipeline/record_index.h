/*
 * Finds record boundaries in chunks of perf records, which have no sync marker. A chunk is read
 * once, and only as far as it is asked about. Any thread may use the index.
 */
#ifndef DECODE_PIPELINE_RECORD_INDEX_H
#define DECODE_PIPELINE_RECORD_INDEX_H

#include "base/snapshot.h"

struct record_index *record_index_new(void);
void record_index_free(struct record_index *index);

/*
 * Returns the offset of a record in CHUNK that starts at OFFSET or shortly before it. If the chunk
 * is damaged or unreadable before OFFSET, the record is one before the damage.
 */
uint64_t record_index_find(struct record_index *index, const struct chunk *chunk, uint64_t offset);

#endif
