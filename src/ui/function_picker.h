/* A searchable list of the target's functions, to set a trigger on one. */
#ifndef UI_FUNCTION_PICKER_H
#define UI_FUNCTION_PICKER_H

#include "ui/live.h"

struct view function_picker_new(struct live *live);

#endif
