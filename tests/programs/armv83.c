/* armv83: calls two slow functions that are built for Armv8.3, if the CPU can run them. */
#include <stdatomic.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef __aarch64__
static atomic_int counter;

__attribute__((noinline, target("arch=armv8.3-a"))) static void with_atomics(void)
{
	usleep(20000);
	counter++;
}

__attribute__((noinline, target("arch=armv8.3-a,branch-protection=pac-ret"))) static void
with_signed_return(void)
{
	usleep(20000);
	usleep(1);
}
#endif

int main(void)
{
#ifdef __aarch64__
	if (getauxval(AT_HWCAP) & HWCAP_ATOMICS)
		with_atomics();
	if (getauxval(AT_HWCAP) & HWCAP_PACA)
		with_signed_return();
#endif
	return 0;
}
