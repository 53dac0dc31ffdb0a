/* Machine code for the test JITs. It counts its argument down to zero. */
#ifndef PROGRAMS_COUNTDOWN_H
#define PROGRAMS_COUNTDOWN_H

#include <stdint.h>

#ifdef __aarch64__
static const uint32_t code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

#endif
