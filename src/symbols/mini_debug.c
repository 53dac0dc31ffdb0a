#include "symbols/mini_debug.h"

#include <lzma.h>

#include "base/bytes.h"
#include "symbols/elf_tables.h"

enum {
	STEP = 64 << 10,
	MAX_SIZE = 128 << 20, /* of the symbols, and of the decoder's memory */
};

Elf *mini_debug_open(Elf *elf, char **memory)
{
	const Elf_Data *data = elf_rawdata(elf_find_section(elf, ".gnu_debugdata"), NULL);
	lzma_stream stream = LZMA_STREAM_INIT;
	struct bytes plain = { 0 };
	lzma_ret status;

	*memory = NULL;
	if (!data || !data->d_buf)
		return NULL;
	status = lzma_stream_decoder(&stream, MAX_SIZE, 0);
	stream.next_in = data->d_buf;
	stream.avail_in = data->d_size;
	while (status == LZMA_OK && plain.size < MAX_SIZE) {
		stream.next_out = bytes_extend(&plain, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		plain.size -= stream.avail_out;
	}
	lzma_end(&stream);
	if (status != LZMA_STREAM_END)
		bytes_free(&plain);
	*memory = (char *)plain.data;
	return status == LZMA_STREAM_END ? elf_memory(*memory, plain.size) : NULL;
}
