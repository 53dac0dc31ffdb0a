/* The Help view: lists the keys from the key table, and explains the gauge's terms. */
#ifndef UI_FRAME_HELP_VIEW_H
#define UI_FRAME_HELP_VIEW_H

#include "ui/frame/screen.h"

/* SCOPES are the active scopes, which show whether there is a recording or an open snapshot. */
struct view help_view_new(unsigned scopes);

#endif
