/* Looks up threads, address spaces and code in the machine state. */
#include "decode/machine/machine_state.h"

#include <string.h>

#include "decode/machine/jit_regions.h"

/*
 * Returns whether something that began at SINCE exists at TIME, and narrows *VALIDITY accordingly.
 */
static bool has_begun(uint64_t since, uint64_t time, struct validity *validity)
{
	validity_narrow(validity, since <= time ? (struct validity){ since, UNKNOWN }
						: (struct validity){ 0, since });
	return since <= time;
}

const struct thread_record *machine_thread(const struct machine_state *machine, int32_t tid,
					   uint64_t time, struct validity *validity)
{
	const struct thread_record *thread = map_get(&machine->threads, (uint32_t)tid);

	while (thread && thread->earlier && !has_begun(thread->since_ns, time, validity))
		thread = thread->earlier;
	return thread;
}

const struct address_space *machine_address_space(const struct machine_state *machine, int32_t pid,
						  uint64_t time, struct validity *validity)
{
	const struct address_space *space = map_get(&machine->spaces, (uint32_t)pid);

	while (space && space->earlier && !has_begun(space->since_ns, time, validity))
		space = space->earlier;
	return space;
}

/*
 * The trace's clock may be slightly behind, so if nothing is mapped at TIME, use the next mapping.
 */
static const struct region *find_region(const struct address_space *space, uint64_t address,
					uint64_t time, struct validity *validity)
{
	const struct region *found = NULL, *soon = NULL;
	struct validity ignored = ALWAYS;

	for (size_t i = space->region_count; i-- && !found;) {
		const struct region *region = &space->regions[i];

		if (address < region->start || address >= region->end)
			continue;
		if (has_begun(region->since_ns, time, validity))
			found = region;
		else
			soon = region;
	}
	if (!found && space->parent)
		found = find_region(space->parent, address, space->since_ns, &ignored);
	return found ? found : soon;
}

const struct region *machine_region(const struct machine_state *machine,
				    const struct address_space *space, uint64_t address,
				    uint64_t time, struct validity *validity)
{
	const struct region *region = NULL;

	if (space && !is_kernel_address(address))
		region = jit_regions_find(space, find_region(space, address, time, validity),
					  address, time, validity);
	/* A 32-bit kernel is in the lower half. */
	if (!region && (is_kernel_address(address) || address <= UINT32_MAX))
		region = find_region(&machine->kernel, address, time, validity);
	return region;
}

void machine_visit_regions(const struct address_space *space, uint64_t time,
			   struct validity *validity,
			   void (*visit)(void *context, const struct region *region), void *context)
{
	struct validity ignored = ALWAYS;
	size_t begun = space->region_count;

	while (begun && !has_begun(space->regions[begun - 1].since_ns, time, validity))
		visit(context, &space->regions[--begun]);
	if (space->parent)
		machine_visit_regions(space->parent, space->since_ns, &ignored, visit, context);
	for (size_t i = 0; i < begun; i++)
		visit(context, &space->regions[i]);
}

uint64_t region_address(const struct region *region, uint64_t address)
{
	if (region->image->dump)
		return address - region->start + region->offset;
	if (region->image->kind != OBJECT_FILE && region->image->kind != OBJECT_VDSO)
		return address;
	return image_address(region->image,
			     address - region->start +
				     (region->image->kind == OBJECT_FILE ? region->offset : 0));
}

const uint8_t *region_code(const struct region *region, uint64_t address, size_t *size)
{
	const uint8_t *code = image_code(region->image, region_address(region, address), size);

	if (code)
		*size = min_u64(*size, region->end - address);
	return code;
}

size_t machine_read_kernel_code(const struct machine_state *machine, uint64_t address,
				uint64_t time, uint8_t *out, size_t size)
{
	struct validity ignored = ALWAYS;
	const struct region *region = machine_region(machine, NULL, address, time, &ignored);
	size_t known = 0;
	const uint8_t *code = region ? region_code(region, address, &known) : NULL;

	known = code ? min_u64(known, size) : 0;
	if (known)
		memcpy(out, code, known);
	return patches_apply(&machine->patches, address, time, out, known, size);
}
