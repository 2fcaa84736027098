// Each kernel ends with `run_NAME`, which calls it on ordinary input.
#include <algorithm>
#include <array>
#include <complex>
#include <numeric>
#include <vector>

#include "../data.h"

#define KERNEL [[gnu::noinline]]
#define RUN extern "C" void

// A view with two strides, which may be versioned for a stride of one.
struct View {
    float *cells;
    int rows, columns, row_step, column_step;
    float &operator()(int row, int column) const { return cells[row * row_step + column * column_step]; }
};
KERNEL void scale_view(View out, View in, float factor) {
    for (int row = 0; row < out.rows; ++row)
        for (int column = 0; column < out.columns; ++column)
            out(row, column) = factor * in(row, column) + 1;
}
RUN run_scale_view(data *d) {
    int columns = d->side + 24;
    scale_view({d->z, d->side, columns, columns, d->one}, {d->x, d->side, columns, columns, d->one}, 0.5f);
}

// Two inner loops of a template's size, which are unrolled away or stay.
template <std::size_t N> using Point = std::array<float, N>;
template <std::size_t N> static Point<N> times(const std::array<Point<N>, N> &matrix, const Point<N> &point) {
    Point<N> result{};
    for (std::size_t i = 0; i < N; ++i)
        for (std::size_t j = 0; j < N; ++j)
            result[i] += matrix[i][j] * point[j];
    return result;
}
KERNEL void transform_points(const std::array<Point<4>, 4> &matrix, const std::vector<Point<4>> &in,
                             std::vector<Point<4>> &out) {
    for (std::size_t i = 0; i < in.size(); ++i)
        out[i] = times(matrix, in[i]);
}
RUN run_transform_points(data *d) {
    static std::vector<Point<4>> in(d->n / 2, {1, 2, 3, 4}), out(in);
    static std::array<Point<4>, 4> matrix{in[0], in[1], in[2], in[3]};
    transform_points(matrix, in, out);
}

// Standard algorithms, one after the other.
KERNEL double centre_and_square(std::vector<double> &values) {
    double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
    std::transform(values.begin(), values.end(), values.begin(), [=](double each) { return each - mean; });
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}
RUN run_centre_and_square(data *d) {
    static std::vector<double> values(d->u, d->u + d->n);
    d->w[0] = centre_and_square(values);
}

// A store of a byte may change any member, so each is read again.
struct Cipher {
    std::vector<uint8_t> key, text;
    void apply() {
        for (std::size_t i = 0; i < text.size(); ++i)
            text[i] ^= key[i];
    }
};
KERNEL void mask_bytes(Cipher &cipher) { cipher.apply(); }
RUN run_mask_bytes(data *d) {
    static Cipher cipher{{d->pixels, d->pixels + 2 * d->n}, {d->canvas, d->canvas + 2 * d->n}};
    mask_bytes(cipher);
}

// A complex product has a call on a path that ordinary numbers never take, or on every path.
KERNEL void mix_down(const std::complex<float> *signal, const std::complex<float> *carrier,
                     std::complex<float> *out, int count) {
    for (int i = 0; i < count; ++i)
        out[i] = signal[i] * std::conj(carrier[i]);
}
RUN run_mix_down(data *d) {
    using Pair = std::complex<float>;
    mix_down((Pair *)d->x, (Pair *)d->y, (Pair *)d->z, d->n);
}

// Rows of their own, cleared and then added to.
KERNEL void outer_product(const std::vector<int> &left, const std::vector<int> &right,
                          std::vector<std::vector<int>> &product) {
    for (auto &row : product)
        std::fill(row.begin(), row.end(), 0);
    for (std::size_t i = 0; i < left.size(); ++i)
        for (std::size_t j = 0; j < right.size(); ++j)
            product[i][j] += left[i] * right[j];
}
RUN run_outer_product(data *d) {
    static std::vector<int> left(d->keys, d->keys + d->side), right(d->table, d->table + 2 * d->side);
    static std::vector<std::vector<int>> product(left.size(), right);
    outer_product(left, right, product);
}

// cmov against a branch, on data that no predictor learns.
KERNEL long count_ranks(const std::vector<int> &sorted, const uint8_t *wanted, int count) {
    long total = 0;
    for (int i = 0; i < count; ++i) {
        std::size_t low = 0;
        for (std::size_t size = sorted.size(); size > 1; size -= size / 2)
            if (sorted[low + size / 2] <= wanted[i]) low += size / 2;
        total += low;
    }
    return total;
}
RUN run_count_ranks(data *d) {
    static std::vector<int> sorted(d->sorted, d->sorted + 256);
    d->table[0] = count_ranks(sorted, d->noise, 8 * d->n);
}
