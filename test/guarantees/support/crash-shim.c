// Preloaded into a daemon, to kill it at a chosen moment of its nth commit: CRASH_AT is "write", "sync", "synced" or "replied",
// and CRASH_COUNT is n. If CRASH_AT is "failed-sync", that one sync fails and the daemon lives.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

// libuv's handler of SIGCHLD calls write, and dlsym can deadlock in a signal handler. So write is looked up beforehand.
static __typeof__(&write) real_write;

__attribute__((constructor)) static void find_write(void) { real_write = REAL(write); }

static int syncs;

static int is_due(const char *moment, int syncs_ahead) {
  return strcmp(getenv("CRASH_AT"), moment) == 0 && syncs + syncs_ahead >= atoi(getenv("CRASH_COUNT"));
}

static int sync_or_die(int (*sync)(int), int fd) {
  if (is_due("sync", 1)) raise(SIGKILL);
  int fails = is_due("failed-sync", 1) && !is_due("failed-sync", 0);
  int result = sync(fd);
  syncs++;
  if (is_due("synced", 0)) raise(SIGKILL);
  if (fails) errno = EIO;
  return fails ? -1 : result;
}

int fsync(int fd) { return sync_or_die(REAL(fsync), fd); }
int fdatasync(int fd) { return sync_or_die(REAL(fdatasync), fd); }

// Half of a page reaches the log, and the commit record never does.
ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset) {
  int tears = count >= 4096 && offset > 0 && is_due("write", 1);
  ssize_t written = REAL(pwrite64)(fd, bytes, tears ? count / 2 : count, offset);
  if (tears) raise(SIGKILL);
  return written;
}

// One client hears of the commit, and the others that shared it do not.
ssize_t write(int fd, const void *bytes, size_t count) {
  struct stat file;
  ssize_t written = real_write(fd, bytes, count);
  if (is_due("replied", 0) && fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode)) raise(SIGKILL);
  return written;
}
