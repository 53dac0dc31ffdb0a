/*
 * Converts a status to and from JSON. The control socket uses two forms. The public form answers
 * "status", and is documented in auxtop-record(1). The wire form answers "watch", and has
 * everything that `attach` needs to draw the screen. The client and the recorder may be different
 * releases, so no key may ever change.
 */
#ifndef APP_CONTROL_STATUS_JSON_H
#define APP_CONTROL_STATUS_JSON_H

#include "app/control/log.h"
#include "app/control/status.h"
#include "base/json.h"

enum status_form {
	STATUS_PUBLIC,
	STATUS_WIRE,
};

json_t *status_to_json(const struct status *status, enum status_form form);

/* A field that is missing or out of range becomes 0. Release STATUS with status_free. */
void status_from_wire(const json_t *json, struct status *status);

json_t *log_line_to_wire(const struct log_line *line);
void log_line_from_wire(const json_t *json, struct log_line *line);

#endif
