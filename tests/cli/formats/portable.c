// Needs no system's headers. It has an inlined loop, a jump table, a computed goto, imports and arrays.
#include "portable.h"
int puts(const char *);
void abort(void);
void *memcpy(void *, const void *, __SIZE_TYPE__);
#define EXPORTED __attribute__((noinline, used))

EXPORTED unsigned hash_twice(const unsigned char *bytes, long long n) {
  return hash(bytes, n) + 1;
}

EXPORTED long long interpret(const unsigned char *code, long long n, long long x) {
  for (long long i = 0; i < n; i++) {
    switch (code[i]) {
    case 0: x += 3; break;
    case 1: x *= x; break;
    case 2: x ^= i; break;
    case 3: x -= n; break;
    case 4: x <<= 2; break;
    case 5: x |= 64; break;
    case 6: x = -x; break;
    case 7: x /= 7; break;
    }
  }
  return x;
}

EXPORTED void print_all(const char **words, long long n) {
  for (long long i = 0; i < n; i++) {
    if (!words[i]) abort();
    puts(words[i]);
  }
}

int sums[1024], terms[1032];

EXPORTED static void add_all(void) {
  for (int i = 0; i < 1024; i++)
    sums[i] += terms[i + 8];
}

EXPORTED void copy_rows(char **to, char **from, long long n) {
  for (long long i = 0; i < n; i++)
    memcpy(to[i], from[i], 4096);
  add_all();
}

EXPORTED int threaded(const unsigned char *code, int x) {
  static const void *const steps[] = {&&add, &&square, &&flip, &&end};
  for (;;) {
    goto *steps[*code++];
  add: x += 5; continue;
  square: x *= x; continue;
  flip: x = ~x; continue;
  end: return x;
  }
}
