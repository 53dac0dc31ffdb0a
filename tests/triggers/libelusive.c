/* blend() is an IFUNC. price() has two versions, and the older one calls the newer. */
int price_now(int x);
int price_then(int x);

static int blend_fast(int x)
{
	return x + 1;
}

static __attribute__((used)) __typeof__(blend_fast) *choose_blend(void)
{
	return blend_fast;
}

int blend(int x) __attribute__((ifunc("choose_blend")));

__asm__(".symver price_now, price@@V2");
__attribute__((noinline)) int price_now(int x)
{
	__asm__ volatile("");
	return x * 3;
}

__asm__(".symver price_then, price@V1");
int price_then(int x)
{
	return price_now(x) + 1;
}
