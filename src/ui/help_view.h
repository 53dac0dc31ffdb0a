/* The keys, straight from the key table, and the words of the gauge. */
#ifndef UI_HELP_VIEW_H
#define UI_HELP_VIEW_H

#include "ui/screen.h"

/* SUBJECT_SCOPES says whether there is a recording, whose keys and views it then lists too. */
struct view help_view_new(unsigned subject_scopes);

#endif
