/* Scales samples, and keeps a hash of their positions in a structure. */
#include <stdio.h>

struct cursor { long hash, count; };
static float samples[2048], scaled[2048];

__attribute__((noipa)) void scale(struct cursor *cursor, float *to, const float *from) {
    for (long i = 0; i < cursor->count; i++) { /* hot */
        cursor->hash += i;
        to[i] = from[i] * 0.5f;
        cursor->hash ^= 85;
        to[i] += 1;
        cursor->hash += 3;
    }
}

int main(void) {
    struct cursor cursor = {1, 2048};
    for (int round = 0; round < 45000; round++)
        scale(&cursor, scaled, samples);
    printf("%ld %g\n", cursor.hash, scaled[7]);
}
