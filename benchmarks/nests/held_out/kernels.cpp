// Each kernel ends with `run_NAME`, which calls it on ordinary input.
#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <vector>

#include "../data.h"

#define KERNEL [[gnu::noinline]]
#define RUN extern "C" void

// Counting bits is an instruction, a sequence or a call.
using Fingerprint = std::bitset<256>;
KERNEL std::size_t total_distance(const std::vector<Fingerprint> &known, const Fingerprint &wanted) {
    std::size_t total = 0;
    for (const auto &each : known)
        total += (each ^ wanted).count();
    return total;
}
RUN run_total_distance(data *d) {
    static std::vector<Fingerprint> known(d->n / 4, Fingerprint(d->keys[0]));
    d->table[0] = total_distance(known, known[1]);
}

// An array of structures, with a short inner loop and a flag that never changes.
struct Particle {
    std::array<double, 3> position, velocity;
};
KERNEL void move_particles(std::vector<Particle> &particles, double step, bool damped) {
    for (auto &particle : particles)
        for (int axis = 0; axis < 3; ++axis) {
            if (damped) particle.velocity[axis] /= 1 + step;
            particle.position[axis] += step * particle.velocity[axis];
        }
}
RUN run_move_particles(data *d) {
    static std::vector<Particle> particles(d->n / 4, {{1, 2, 3}, {3, 2, 1}});
    move_particles(particles, 1e-3, !d->one);
}

// An expression template, which fuses three operations into one loop.
template <class Left, class Right> struct Sum {
    const Left &left;
    const Right &right;
    float operator[](std::size_t i) const { return left[i] + right[i]; }
};
template <class Inner> struct Scaled {
    float factor;
    const Inner &inner;
    float operator[](std::size_t i) const { return factor * inner[i]; }
};
using Floats = std::vector<float>;
template <class Expression> static void assign(Floats &out, const Expression &expression) {
    for (std::size_t i = 0; i < out.size(); ++i)
        out[i] = expression[i];
}
KERNEL void weighted_sum(Floats &out, const Floats &a, const Floats &b, float weight) {
    Scaled<Floats> first{weight, a}, second{1 - weight, b};
    assign(out, Sum<Scaled<Floats>, Scaled<Floats>>{first, second});
}
RUN run_weighted_sum(data *d) {
    static Floats a(d->x, d->x + d->n), b(d->y, d->y + d->n), out(d->n);
    weighted_sum(out, a, b, 0.25f);
}

// Rounding by a call or an instruction, and a clamp that ordinary values never reach.
KERNEL void quantize(const float *samples, int32_t *levels, int count, float gain) {
    std::transform(samples, samples + count, levels,
                   [=](float sample) { return std::clamp<long>(std::lrint(sample * gain), -32768, 32767); });
}
RUN run_quantize(data *d) { quantize(d->x, d->table, d->n, 1000); }

// A chain through a row of a table, with a minimum of three.
KERNEL int edit_distance(const uint8_t *a, const uint8_t *b, int length, std::vector<int> &row) {
    for (int j = 0; j <= length; ++j)
        row[j] = j;
    for (int i = 1; i <= length; ++i) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; ++j) {
            int above = row[j];
            row[j] = std::min({above + 1, row[j - 1] + 1, diagonal + (a[i - 1] != b[j - 1])});
            diagonal = above;
        }
    }
    return row[length];
}
RUN run_edit_distance(data *d) {
    static std::vector<int> row(2 * d->side + 1);
    d->table[0] = edit_distance(d->pixels, d->canvas, 2 * d->side, row);
}

// A grid of a template's size, walked against its layout.
template <class T, int Rows, int Columns> struct Grid {
    T cells[Rows][Columns];
    void sum_downwards() {
        for (int column = 0; column < Columns; ++column)
            for (int row = 1; row < Rows; ++row)
                cells[row][column] += cells[row - 1][column];
    }
};
KERNEL void integrate_image(Grid<uint32_t, 36, 56> &grid) { grid.sum_downwards(); }
RUN run_integrate_image(data *d) { integrate_image(*(Grid<uint32_t, 36, 56> *)d->table); }

// A shift of a short history, which may become memmove, and then a product with it.
KERNEL void filter_stream(const float *in, float *out, int count, const std::array<float, 16> &taps) {
    std::array<float, 16> history{};
    for (int i = 0; i < count; ++i) {
        for (std::size_t age = history.size() - 1; age > 0; --age)
            history[age] = history[age - 1];
        history[0] = in[i];
        float total = 0;
        for (std::size_t age = 0; age < history.size(); ++age)
            total += taps[age] * history[age];
        out[i] = total;
    }
}
RUN run_filter_stream(data *d) { filter_stream(d->x, d->z, d->n / 2, *(std::array<float, 16> *)d->y); }
