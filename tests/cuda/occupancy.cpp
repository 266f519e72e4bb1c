#include "tests/cuda/occupancy.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tests/cuda/folder.h"

namespace standin {
namespace {

// Each seat is a locked byte of the group's file. The byte before them is locked while one is being taken.
constexpr off_t kDoor = 0;
constexpr off_t kSeats = 64;

int open_group(const std::string& group) {
  const std::string path = in_folder("seats-" + group);
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (file >= 0) return file;
  std::perror(path.c_str());
  std::abort();
}

bool set_lock(int file, int command, short type, off_t byte) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(file, command, &lock)) == 0;
}

int count_seats(int file) {
  int taken = 0;
  for (off_t seat = 1; seat <= kSeats; ++seat) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = seat, .l_len = 1};
    if (fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ++taken;
  }
  return taken;
}

}  // namespace

Seat::Seat(const std::string& group) : file_(open_group(group)) {
  set_lock(file_, F_OFD_SETLKW, F_WRLCK, kDoor);
  others_ = count_seats(file_);
  off_t seat = 1;
  while (seat <= kSeats && !set_lock(file_, F_OFD_SETLK, F_WRLCK, seat)) ++seat;
  set_lock(file_, F_OFD_SETLK, F_UNLCK, kDoor);
}

Seat::~Seat() { close(file_); }

int seats_taken_in(const std::string& group) {
  const int file = open_group(group);
  const int taken = count_seats(file);
  close(file);
  return taken;
}

}  // namespace standin
