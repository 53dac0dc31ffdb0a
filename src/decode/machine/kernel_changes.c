#include "decode/machine/kernel_changes.h"

#include <string.h>

#include "base/memory.h"

static void add_region(struct machine_state *machine, const struct ksymbol_record *symbol,
		       uint64_t time, struct image *image, const struct function *function)
{
	*ARRAY_ADD(machine->kernel.regions, machine->kernel.region_count) = (struct region){
		.start = symbol->address,
		.end = symbol->address + min_u64(symbol->size, UNKNOWN - symbol->address),
		.since_ns = time,
		.image = image,
		.function = function,
	};
}

/* The symbols were copied together with the code. A BPF program's name has a hash of its code. */
static bool is_in_copy(struct machine_state *machine, const struct ksymbol_record *symbol)
{
	const struct function *function = image_function(machine->images.kernel, symbol->address);

	return function->name && function->address == symbol->address &&
	       strcmp(function->name, symbol->name) == 0;
}

/* Where the copy is from before or after the symbol's life, it holds other code at its address. */
static void register_symbol(struct machine_state *machine, const struct ksymbol_record *symbol,
			    uint64_t time)
{
	struct image *image;

	if (is_in_copy(machine, symbol)) {
		add_region(machine, symbol, time, machine->images.kernel, NULL);
		return;
	}
	image = images_get(&machine->images, OBJECT_JIT_MAP,
			   symbol->is_bpf ? "[bpf]" : "[kernel.trampolines]", 0,
			   &(struct build_id){ 0 });
	add_region(machine, symbol, time, image,
		   image_add_function(image, symbol->name, symbol->address, symbol->size));
	patches_add_range(&machine->patches, symbol->address, symbol->size);
}

/* SEEN has the addresses of the symbols so far. */
static void take_symbol(struct machine_state *machine, struct map *seen,
			const struct ksymbol_record *symbol, uint64_t time)
{
	bool is_first = !map_put(seen, symbol->address, seen);

	if (!symbol->unregisters) {
		register_symbol(machine, symbol, time);
		return;
	}
	if (is_first)
		register_symbol(machine, symbol, 0);
	add_region(machine, symbol, time, machine->images.kernel, NULL);
}

void kernel_changes_read(struct machine_state *machine, const struct bytes *records)
{
	struct map seen = { 0 };
	struct record record;

	FOR_EACH_RECORD (record, records) {
		struct text_poke_record poke;
		struct ksymbol_record symbol;

		if (record_read_text_poke(&record, &poke))
			patches_add(&machine->patches, &poke,
				    event_finder_sample_id(&machine->events, &record).time);
		else if (record_read_ksymbol(&record, &symbol))
			take_symbol(machine, &seen, &symbol,
				    event_finder_sample_id(&machine->events, &record).time);
	}
	map_free(&seen, NULL);
	patches_finish(&machine->patches);
}
