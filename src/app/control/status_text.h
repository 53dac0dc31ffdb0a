/* Prints the status JSON from the control socket as readable text. */
#ifndef APP_CONTROL_STATUS_TEXT_H
#define APP_CONTROL_STATUS_TEXT_H

#include "base/json.h"

void status_text_print(const json_t *status);

#endif
