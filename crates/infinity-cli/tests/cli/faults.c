// Injects file system errors through LD_PRELOAD. Each variable is optional:
//   SYNC_ERRNO, LOCK_ERRNO: the error number from fsync and fdatasync, and from flock.
//   RENAME_TARGET: a rename to a path that ends with this text fails with EACCES.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int inject_error(const char *variable) {
  const char *number = getenv(variable);
  if (number) errno = atoi(number);
  return number != NULL;
}

int fsync(int fd) { return inject_error("SYNC_ERRNO") ? -1 : syscall(SYS_fsync, fd); }
int fdatasync(int fd) { return fsync(fd); }
int flock(int fd, int operation) { return inject_error("LOCK_ERRNO") ? -1 : syscall(SYS_flock, fd, operation); }

int rename(const char *source, const char *target) {
  const char *suffix = getenv("RENAME_TARGET");
  if (suffix && strlen(target) >= strlen(suffix) && !strcmp(target + strlen(target) - strlen(suffix), suffix)) {
    errno = EACCES;
    return -1;
  }
  return renameat(AT_FDCWD, source, AT_FDCWD, target);
}
