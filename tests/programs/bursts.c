/* Causes page faults slowly in trickle(), and then far more of them at full speed in burst(). */
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum {
	ROUNDS = 3,
	TRICKLE_PAGES = 100,
	BURST_PAGES = 10000,
};

static size_t page_size;

static volatile char *map_pages(size_t count)
{
	void *pages = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		_exit(1);
	(void)madvise(pages, count * page_size, MADV_NOHUGEPAGE);
	return pages;
}

static KEEP void trickle(void)
{
	volatile char *pages = map_pages(TRICKLE_PAGES);

	for (size_t i = 0; i < TRICKLE_PAGES; i++) {
		pages[i * page_size] = 1;
		usleep(1000);
	}
}

static KEEP void burst(void)
{
	volatile char *pages = map_pages(BURST_PAGES);

	for (size_t i = 0; i < BURST_PAGES; i++)
		pages[i * page_size] = 1;
	munmap((void *)pages, BURST_PAGES * page_size);
}

int main(void)
{
	page_size = (size_t)sysconf(_SC_PAGESIZE);
	for (int i = 0; i < ROUNDS; i++) {
		trickle();
		burst();
	}
	return 0;
}
