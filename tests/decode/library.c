/* The subject's shared library. */
int library_apply(int (*callback)(int), int value);

int library_apply(int (*callback)(int), int value)
{
	return callback(value) + 1;
}
