/* Weighs the letters of a random text. */
#include <stdio.h>

static unsigned char letters[1 << 18];

static inline int weight(unsigned char letter) {
    switch (letter) {
    case 0: return 7;
    case 1: return 19;
    case 2: return 3;
    case 3: return 41;
    case 4: return 23;
    case 5: return 11;
    default: return 0;
    }
}

__attribute__((noinline)) long weigh(const unsigned char *text, long length) {
    long total = 0;
    for (long i = 0; i < length; i++) /* hot */
        total += weight(text[i]);
    return total;
}

int main(void) {
    unsigned long state = 1, total = 0;
    for (long i = 0; i < 1 << 18; i++)
        letters[i] = ((state = state * 6364136223846793005u + 1) >> 40) % 6;
    for (int round = 0; round < 150; round++)
        total += weigh(letters, (1 << 18) - round);
    printf("%lu\n", total);
}
