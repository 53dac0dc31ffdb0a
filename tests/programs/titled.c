/*
 * titled [ARG...]: spins. On SIGUSR1 it writes the contents of the file "title" over its arguments
 * and environment, as setproctitle() does, and removes that file.
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static char *volatile area;
static volatile size_t area_size;

static void set_title(int signal_number)
{
	int fd = open("title", O_RDONLY | O_CLOEXEC);

	(void)signal_number;
	memset(area, 0, area_size);
	if (read(fd, area, area_size - 1) < 0)
		_exit(1);
	close(fd);
	unlink("title");
}

int main(int argc, char **argv)
{
	char *last = argv[argc - 1];

	for (char **variable = environ; *variable; variable++)
		last = *variable;
	area = argv[0];
	area_size = (size_t)(last - area) + strlen(last) + 1;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = set_title }, NULL);
	for (volatile unsigned long count = 0;;)
		count++;
}
