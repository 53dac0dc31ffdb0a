/* MiniDebugInfo: an xz-compressed ELF file of symbols, in the .gnu_debugdata section. */
#ifndef SYMBOLS_MINI_DEBUG_H
#define SYMBOLS_MINI_DEBUG_H

#include <libelf.h>

/*
 * Returns the embedded file, or NULL if there is none or it is damaged. The caller frees *MEMORY
 * after elf_end().
 */
Elf *mini_debug_open(Elf *elf, char **memory);

#endif
