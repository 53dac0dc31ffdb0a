/* Checks the owners of files and symbolic links, taking sudo into account. */
#include "store/ring/trust.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

enum {
	MAX_LINKS = 40
};

/* Returns the ID in VARIABLE if this process is root and sudo has set it, or else OURS. */
static uint32_t sudo_id(const char *variable, uint32_t ours)
{
	const char *text = geteuid() == 0 ? getenv(variable) : NULL;
	struct error ignored;
	uint64_t id;

	return text && parse_count(text, 0, UINT32_MAX - 1, &id, &ignored) ? (uint32_t)id : ours;
}

bool trust_user(uid_t user)
{
	return user == geteuid() || user == sudo_id("SUDO_UID", geteuid());
}

void trust_hand_over(int fd)
{
	uid_t user = sudo_id("SUDO_UID", geteuid());

	if (user != geteuid())
		(void)!fchown(fd, user, sudo_id("SUDO_GID", getegid()));
}

/* Replaces NAME, which is a symbolic link, with its target. */
static bool follow_link(char name[PATH_MAX])
{
	char target[PATH_MAX] = "";
	size_t kept;

	if (readlink(name, target, sizeof(target) - 1) < 0)
		return false;
	kept = target[0] == '/' ? 0 : (size_t)(basename(name) - name);
	errno = ENAMETOOLONG;
	if (kept + strlen(target) >= PATH_MAX)
		return false;
	text_copy(name + kept, PATH_MAX - kept, target);
	return true;
}

char *trust_follow_links(const char *path, struct error *err)
{
	char name[PATH_MAX];
	struct stat status;

	text_copy(name, sizeof(name), path);
	for (int links = 0; links < MAX_LINKS; links++) {
		for (size_t end = strlen(name); end > 1 && name[end - 1] == '/'; end--)
			name[end - 1] = '\0';
		if (lstat(name, &status) != 0 || !S_ISLNK(status.st_mode))
			return must_strdup(links ? name : path);
		if (status.st_uid != 0 && !trust_user(status.st_uid)) {
			error_set(err, "%s is a symbolic link that belongs to another user", name);
			error_set_remedy(err,
					 "if you trust the link, give its target's path instead");
			return NULL;
		}
		if (!follow_link(name))
			break;
		errno = ELOOP;
	}
	error_set_errno(err, errno, "cannot follow the link %s", path);
	return NULL;
}
