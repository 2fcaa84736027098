/* What the kernels work on. clock.c fills it, so that their compiler knows no value in it.
 * data.rs and data.f90 repeat the layout. */
#include <stdint.h>

/* No two arrays lie a multiple of 4 kB apart, where loads would wait for unrelated stores. */
enum { ROOM = 4400, NOISE = 32768 };

struct data {
    float x[ROOM], y[ROOM], z[ROOM];       /* from 1 to 2 */
    double u[ROOM], v[ROOM], w[ROOM];      /* from 1 to 2 */
    int32_t keys[ROOM];                    /* random, under 1,000 */
    int32_t sorted[ROOM];                  /* rising by random steps */
    int32_t table[ROOM];                   /* random, under 1,000; for results */
    uint8_t pixels[ROOM], canvas[ROOM];    /* random */
    uint8_t noise[NOISE];                  /* random, and too long for a branch predictor to learn */
    int32_t n, side, one;                  /* 1,000, 40 and 1 */
};
