#ifndef ORDERS_H
#define ORDERS_H

#include <stdint.h>

/* Takes about NS, in stall_on_order, and returns how long it took by its own clock. */
uint64_t on_order(uint64_t ns);

#endif
