/* Stands in for libFuzzer: gives a target each file that is named, whole and truncated. */
#include <stdio.h>

#include "fuzz/fuzz.h"
#include "support/specimen.h"

enum {
	MAX_CUTS = 200
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct bytes input = bytes_of_file(argv[i]);

		for (size_t cut = 0; cut < input.size; cut += 1 + input.size / MAX_CUTS)
			LLVMFuzzerTestOneInput(input.data, input.size - cut);
		bytes_free(&input);
	}
	printf("replayed %d\n", argc - 1);
	return 0;
}
