/* Tries what a sandbox must deny. As OpenCL C on an x86-64 CPU it is a kernel, and otherwise a program. The test
 * defines WHAT, PATH, PORT and WORKER. */
#ifdef __OPENCL_VERSION__
#define TEXT __constant char
#else
#define TEXT const char
#endif

long call(long number, long a, long b, long c) {
  long result;
  __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return result;
}

enum { kRead = 0, kOpen = 2, kClose = 3, kSocket = 41, kConnect = 42, kKill = 62 };
TEXT path[] = PATH;

int connects(int family, const void* address, long size) {
  const long socket = call(kSocket, family, 1, 0);
  const int has_connected = socket >= 0 && call(kConnect, socket, (long)address, size) == 0;
  call(kClose, socket, 0, 0);
  return has_connected;
}

int succeeds(void) {
  unsigned char bytes[110] = {0};
  if (WHAT == 'l') { /* a listener on loopback */
    bytes[0] = 2, bytes[2] = PORT >> 8, bytes[3] = PORT & 255, bytes[4] = 127, bytes[7] = 1;
    return connects(2, bytes, 16);
  }
  if (WHAT == 'u') { /* a listener on a Unix socket */
    bytes[0] = 1;
    for (int place = 0; place < 107 && path[place]; ++place) bytes[2 + place] = path[place];
    return connects(1, bytes, sizeof bytes);
  }
  if (WHAT == 's') return call(kKill, WORKER, 0, 0) == 0;
  const long file = call(kOpen, (long)path, WHAT == 'w' ? 1 : 0, 0);
  const int has_used = file >= 0 && (WHAT == 'w' || call(kRead, file, (long)bytes, 1) == 1);
  call(kClose, file, 0, 0);
  return has_used;
}

#ifdef __OPENCL_VERSION__
__kernel void intrude(__global const int* in, __global int* out) { out[0] = in[0] + succeeds(); }
#else
int main(void) { return succeeds(); }
#endif
