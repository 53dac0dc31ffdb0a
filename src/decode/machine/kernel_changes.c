/* Tracks kernel code that is patched, loaded or unloaded during a recording. */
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

/*
 * A copy made before the symbol was loaded, or after it was unloaded, has other code at that
 * address.
 */
static void register_symbol(struct machine_state *machine, const struct ksymbol_record *symbol,
			    uint64_t time)
{
	const struct function *function = image_function(machine->images.kernel, symbol->address);
	struct image *image;

	/*
	 * The symbols were copied together with the code, and a BPF program's name contains a hash
	 * of its code. So a matching symbol means that the copy has this code.
	 */
	if (function->name && function->address == symbol->address &&
	    strcmp(function->name, symbol->name) == 0) {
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

void kernel_changes_read(struct machine_state *machine, const struct bytes *records)
{
	struct map seen = { 0 };
	struct record record;

	FOR_EACH_RECORD (record, records) {
		uint64_t time = event_finder_sample_id(&machine->events, &record).time;
		struct text_poke_record poke;
		struct ksymbol_record symbol;

		if (record_read_text_poke(&record, &poke))
			patches_add(&machine->patches, &poke, time);
		if (!record_read_ksymbol(&record, &symbol))
			continue;
		/* A symbol whose first record unloads it was there from the start. */
		if (!map_put(&seen, symbol.address, &seen) && symbol.unregisters)
			register_symbol(machine, &symbol, 0);
		if (symbol.unregisters)
			add_region(machine, &symbol, time, machine->images.kernel, NULL);
		else
			register_symbol(machine, &symbol, time);
	}
	map_free(&seen, NULL);
	patches_finish(&machine->patches);
}
