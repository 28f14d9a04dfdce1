// Adds 2 ms to every fsync, as on a disk that honours it.
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd) {
  usleep(2000);
  return syscall(SYS_fsync, fd);
}

int fdatasync(int fd) {
  usleep(2000);
  return syscall(SYS_fdatasync, fd);
}
