/* Prints the status JSON from the control socket in Prometheus's text format. */
#ifndef APP_CONTROL_PROMETHEUS_H
#define APP_CONTROL_PROMETHEUS_H

#include "base/json.h"

/* Every series is labelled with RING. Unknown values are omitted. */
void prometheus_print(const json_t *status, const char *ring);

#endif
