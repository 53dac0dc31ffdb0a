/* Writes the fuzzers' first inputs into the folders perf_data and snapshot, which must exist. */
#include <stdlib.h>

#include "base/text.h"
#include "store/file/section.h"
#include "store/perfdata/perf_format.h"
#include "store/perfdata/perf_import.h"
#include "support/perf_forms.h"
#include "support/specimen.h"

static void put(const char *folder, const char *name, const char *suffix, struct bytes *bytes)
{
	char path[128];

	text_format(path, sizeof(path), "%s/%s%s", folder, name, suffix);
	put_file(path, bytes->data, bytes->size);
	bytes_free(bytes);
}

/* In the form that snapshot_fuzz.c describes. */
static struct bytes strip_checksums(const struct bytes *file_bytes, const struct snapshot *snapshot)
{
	struct bytes summary = { 0 }, layout = { 0 }, plain = specimen_as_perf_data(snapshot),
		     out = { 0 };
	struct extent file = extent_of(file_bytes->data, file_bytes->size);
	struct error err;
	uint64_t at = 0;

	section_read(&file, &at, SECTION_SUMMARY, &summary, &err);
	section_read(&file, &at, SECTION_LAYOUT, &layout, &err);
	bytes_add(&out, "U", 1);
	bytes_add_u16(&out, (uint16_t)summary.size);
	bytes_add_u16(&out, (uint16_t)layout.size);
	for (struct bytes **part = (struct bytes *[]){ &summary, &layout, &plain, NULL }; *part;
	     part++) {
		bytes_add(&out, (*part)->data, (*part)->size);
		bytes_free(*part);
	}
	extent_release(&file);
	return out;
}

static void put_snapshot(const char *name, struct snapshot *snapshot)
{
	struct bytes file_bytes = specimen_as_file(snapshot),
		     unsealed = strip_checksums(&file_bytes, snapshot);
	struct bytes exported = specimen_as_perf_data(snapshot);

	put("snapshot", name, "", &file_bytes);
	put("snapshot", name, "-unsealed", &unsealed);
	put("perf_data", name, "-exported", &exported);
	snapshot_free(snapshot);
}

static void put_form(const char *name, struct form *form, bool as_snapshot)
{
	struct extent file = extent_of(form->out.data, form->out.size);
	struct import_report report;
	struct error err;

	if (as_snapshot)
		put_snapshot(name, perf_import(&file, NULL, 0, &report, &err));
	put("perf_data", name, "", &form->out);
	extent_release(&file);
}

static void put_sampled(const char *name, struct form form)
{
	form_sampled(&form);
	put_form(name, &form, form.narrow);
}

static void put_traced(const char *name, uint32_t format)
{
	const uint64_t info[] = { 2, 8ULL << 32 | 1, 1, 0x40, 3, 2, 0, 0x14, 1, 1 };
	struct form form = { .big_endian = format == TRACE_ARM_SPE };

	form_traced(&form, format, info, COUNT_OF(info));
	form_add_trace_id(&form, 0x10);
	for (uint64_t offset = 0; offset < 300; offset += 96) {
		struct extent trace = stream_bytes(0, offset, 192);

		form_add_aux(&form, offset + 192, 96, PERF_AUX_FLAG_OVERWRITE);
		form_add_trace(&form, offset, &trace);
		extent_release(&trace);
	}
	put_form(name, &form, true);
}

static struct snapshot *with_everything(void)
{
	struct snapshot *snapshot = specimen(1, 2);

	specimen_add_trace(snapshot, 0, 0, 700);
	specimen_add_trace(snapshot, 1, 50, 100);
	specimen_add_switches(snapshot, 1, 0, 20);
	specimen_add_object(snapshot, 1, 0, 1)->build_id = (struct build_id){ 4, { 1, 2, 3, 4 } };
	snapshot->tracing_data = stream_bytes(0, 0, 16);
	return snapshot;
}

int main(void)
{
	put_sampled("plain", (struct form){ 0 });
	put_sampled("little-32", (struct form){ .narrow = true });
	put_sampled("big-64", (struct form){ .big_endian = true });
	put_sampled("big-32", (struct form){ .big_endian = true, .narrow = true });
	put_sampled("big-pipe", (struct form){ .big_endian = true, .pipe = true });
	put_sampled("compressed", (struct form){ .compressed = RECORD_COMPRESSED });
	put_sampled("compressed2", (struct form){ .pipe = true, .compressed = RECORD_COMPRESSED2 });
	put_traced("pt", TRACE_INTEL_PT);
	put_traced("bts", TRACE_INTEL_BTS);
	put_traced("etm", TRACE_CS_ETM);
	put_traced("spe", TRACE_ARM_SPE);
	put_snapshot("everything", with_everything());
	return EXIT_SUCCESS;
}
