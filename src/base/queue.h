/* A growable FIFO queue of fixed-size items, with access by index. It is not thread-safe. */
#ifndef BASE_QUEUE_H
#define BASE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct queue {
	size_t item_size;
	size_t count;
	size_t first;
	size_t capacity;
	uint8_t *items;
};

#define QUEUE_OF(type) ((struct queue){ .item_size = sizeof(type) })

/*
 * Returns item INDEX, counted from the oldest. The item must exist. The pointer is valid until the
 * next push.
 */
static inline void *queue_at(const struct queue *queue, size_t index)
{
	return queue->items + ((queue->first + index) & (queue->capacity - 1)) * queue->item_size;
}

/* Both return NULL if the queue is empty. */
static inline void *queue_oldest(const struct queue *queue)
{
	return queue->count ? queue_at(queue, 0) : NULL;
}

static inline void *queue_newest(const struct queue *queue)
{
	return queue->count ? queue_at(queue, queue->count - 1) : NULL;
}

void queue_push(struct queue *queue, const void *item);

/* Drops the oldest item, which must exist. */
void queue_pop(struct queue *queue);

/* Moves the oldest item to ITEM. Returns false if the queue is empty. */
bool queue_take(struct queue *queue, void *item);

/* Leaves the queue empty and usable. */
void queue_free(struct queue *queue);

#endif
