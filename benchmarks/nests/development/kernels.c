/* Each kernel ends with `run_NAME`, which calls it on ordinary input. */
#include <math.h>
#include <stddef.h>

#include "../data.h"

#define KERNEL __attribute__((noinline))

/* A reduction down columns, which invites interchange or vectorizing the outer loop. */
KERNEL void column_variances(int rows, const float samples[restrict][40], const float *restrict means,
                             float *restrict variances) {
    for (int column = 0; column < 40; column++) {
        float total = 0;
        for (int row = 0; row < rows; row++) {
            float deviation = samples[row][column] - means[column];
            total += deviation * deviation;
        }
        variances[column] = total / rows;
    }
}
void run_column_variances(struct data *d) { column_variances(d->side, (void *)d->x, d->y, d->z); }

/* Invites unrolling and jamming, at a size known only when it runs. */
KERNEL void rank_update(int size, double alpha, const double a[restrict size][size],
                        const double b[restrict size][size], double c[restrict size][size]) {
    for (int i = 0; i < size; i++)
        for (int k = 0; k < size; k++)
            for (int j = 0; j < size; j++)
                c[i][j] += alpha * a[i][k] * b[k][j];
}
void run_rank_update(struct data *d) { rank_update(d->side - 8, 1e-6, (void *)d->u, (void *)d->v, (void *)d->w); }

/* Versioned for a stride of one, and for aliasing. */
KERNEL void plane_rotation(long count, float *a, long a_step, float *b, long b_step, float cosine, float sine) {
    for (long i = 0; i < count; i++) {
        float first = a[i * a_step], second = b[i * b_step];
        a[i * a_step] = cosine * first + sine * second;
        b[i * b_step] = cosine * second - sine * first;
    }
}
void run_plane_rotation(struct data *d) { plane_rotation(d->n, d->x, d->one, d->y, d->one, 0.6f, 0.8f); }

/* A store under a test that is nearly always true: a branch, or a mask. */
KERNEL void draw_sprite(int width, int height, const int32_t *restrict sprite, int32_t *restrict screen,
                        int pitch, int32_t transparent) {
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++) {
            int32_t colour = sprite[row * width + column];
            if (colour != transparent) screen[row * pitch + column] = colour;
        }
}
void run_draw_sprite(struct data *d) { draw_sprite(d->side + 24, d->side, d->keys, d->table, 80, 0); }

/* Short copies and fills, which may become calls. */
KERNEL void pad_rows(size_t rows, size_t width, size_t padded, const float *restrict from, float *restrict to) {
    for (size_t row = 0; row < rows; row++) {
        size_t at = 0;
        for (; at < width; at++)
            to[row * padded + at] = from[row * width + at];
        for (; at < padded; at++)
            to[row * padded + at] = 0;
    }
}
void run_pad_rows(struct data *d) { pad_rows(d->side, d->side + 3, 48, d->x, d->z); }

/* The inner loop is unrolled away, and the test of the flag may be hoisted. */
KERNEL void blend_pixels(int count, const uint8_t *source, uint8_t *target, int premultiplied) {
    for (int pixel = 0; pixel < count; pixel++, source += 4, target += 4) {
        unsigned alpha = source[3];
        for (int channel = 0; channel < 3; channel++) {
            unsigned over = premultiplied ? source[channel] << 8 : source[channel] * alpha;
            target[channel] = (over + target[channel] * (255 - alpha)) >> 8;
        }
    }
}
void run_blend_pixels(struct data *d) { blend_pixels(d->n, d->pixels, d->canvas, d->one - 1); }

/* Rounding and a minimum are instructions, or calls. */
KERNEL void wrap_phases(int count, const double *phases, double *wrapped, double period, double limit) {
    for (int i = 0; i < count; i++) {
        double turns = phases[i] * period;
        wrapped[i] = fmin(turns - floor(turns), limit);
    }
}
void run_wrap_phases(struct data *d) { wrap_phases(d->n, d->u, d->w, 7.3, 0.99); }
