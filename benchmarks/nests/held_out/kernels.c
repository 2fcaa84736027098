/* Each kernel ends with `run_NAME`, which calls it on ordinary input. */
#include <math.h>
#include <stddef.h>

#include "../data.h"

#define KERNEL __attribute__((noinline))

enum { ORDER = 40 };

/* One product along rows and one down columns, at a constant size. */
KERNEL void both_products(const double a[restrict ORDER][ORDER], const double *restrict in,
                          double *restrict plain, double *restrict transposed) {
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++)
            plain[i] += a[i][j] * in[j];
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++)
            transposed[i] += a[j][i] * in[j];
}
void run_both_products(struct data *d) { both_products((void *)d->u, d->v, d->w, d->w + 64); }

/* An inner count that is known only when it runs. */
KERNEL void correlate(int count, int lags, const int32_t *signal, int32_t *scores) {
    for (int lag = 0; lag < lags; lag++) {
        int32_t score = 0;
        for (int i = lag; i < count; i++)
            score += signal[i] * signal[i - lag] >> 4;
        scores[lag] = score;
    }
}
void run_correlate(struct data *d) { correlate(d->n / 2, 12 * d->one, d->keys, d->table); }

/* Versioned for aliasing between rows. */
KERNEL void shortest_paths(int size, int32_t *distance) {
    for (int via = 0; via < size; via++)
        for (int from = 0; from < size; from++) {
            int32_t first_leg = distance[from * size + via];
            for (int to = 0; to < size; to++) {
                int32_t detour = first_leg + distance[via * size + to];
                int32_t direct = distance[from * size + to];
                distance[from * size + to] = detour < direct ? detour : direct;
            }
        }
}
void run_shortest_paths(struct data *d) { shortest_paths(d->side + 24, d->table); }

/* The inner loop is unrolled away, or stays; its choice is a cmov, a mask or a branch. */
KERNEL uint16_t bitwise_crc(const uint8_t *message, size_t length) {
    uint16_t crc = 0xffff;
    while (length--) {
        crc ^= *message++ << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}
void run_bitwise_crc(struct data *d) { d->table[0] = bitwise_crc(d->noise, 4 * d->n); }

/* cmov against a branch, on a test that is seldom true. */
KERNEL int longest_run(const int32_t *values, int count, int32_t gap) {
    int longest = 0, run = 0;
    for (int i = 0; i < count; i++) {
        if (values[i] < gap) run = 0;
        else run++;
        if (run > longest) longest = run;
    }
    return longest;
}
void run_longest_run(struct data *d) { d->table[0] = longest_run(d->keys, 2 * d->n, 5 * d->one); }

/* May be distributed into a copy, a fill and the rest. */
KERNEL void apply_gradients(int count, float *restrict weights, float *restrict previous,
                            float *restrict gradients, float rate) {
    for (int i = 0; i < count; i++) {
        previous[i] = weights[i];
        weights[i] -= rate * gradients[i];
        gradients[i] = 0;
    }
}
void run_apply_gradients(struct data *d) { apply_gradients(d->n, d->x, d->y, d->z, 0.01f); }

/* Three inner loops, one of which calls libm or libmvec. */
KERNEL void softmax_rows(int rows, int width, const float *restrict in, float *restrict out) {
    for (int row = 0; row < rows; row++, in += width, out += width) {
        float largest = in[0], total = 0;
        for (int i = 1; i < width; i++)
            largest = in[i] > largest ? in[i] : largest;
        for (int i = 0; i < width; i++) {
            out[i] = expf(in[i] - largest);
            total += out[i];
        }
        for (int i = 0; i < width; i++)
            out[i] /= total;
    }
}
void run_softmax_rows(struct data *d) { softmax_rows(8, 4 * d->side, d->x, d->z); }
