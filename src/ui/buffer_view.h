/* One buffer in detail, for someone who debugs a driver. */
#ifndef UI_BUFFER_VIEW_H
#define UI_BUFFER_VIEW_H

#include "ui/session.h"

/* READING is an index into the session's present status. The view then follows that buffer. */
struct view buffer_view_new(struct session *session, size_t reading);

#endif
