/* A FIFO queue in a circular array whose capacity is a power of two. */
#include "base/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void queue_push(struct queue *queue, const void *item)
{
	if (queue->count == queue->capacity) {
		size_t old = queue->capacity;

		queue->capacity = old ? 2 * old : 8;
		queue->items = must_realloc(queue->items, queue->capacity, queue->item_size);
		/* Move the items that had wrapped to the front, so that they follow the others. */
		memcpy(queue->items + old * queue->item_size, queue->items,
		       queue->first * queue->item_size);
	}
	memcpy(queue_at(queue, queue->count++), item, queue->item_size);
}

void queue_pop(struct queue *queue)
{
	queue->first = (queue->first + 1) & (queue->capacity - 1);
	queue->count--;
}

bool queue_take(struct queue *queue, void *item)
{
	if (!queue->count)
		return false;
	memcpy(item, queue_at(queue, 0), queue->item_size);
	queue_pop(queue);
	return true;
}

void queue_free(struct queue *queue)
{
	free(queue->items);
	*queue = (struct queue){ .item_size = queue->item_size };
}
