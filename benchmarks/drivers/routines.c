/* Times library routines in core cycles. Prints, with tabs: names, length, cycles, latency.
 *
 * A chain of multiplies, of 3 cycles each, turns ticks into cycles. Each figure is the least of many
 * short samples, spread over the whole run. The arguments repeat, so every branch is predicted. */
#define _GNU_SOURCE
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum { VALUES = 32, CALLS = 256, ROUNDS = 200, CHAIN = 2000, LONGEST = 4096, MOST_ROWS = 1024 };

typedef unsigned __int128 Wide;
typedef _Float128 Quad;

/* Arguments: from 0.1 to 10, or from 0.05 to 0.95 in `unit_…`. A vector reads past `VALUES`. */
static double doubles[2 * VALUES], unit_doubles[2 * VALUES];
static float floats[2 * VALUES], unit_floats[2 * VALUES];
static double complex double_pairs[VALUES];
static float complex float_pairs[VALUES];
static long integers[2 * VALUES];
static Quad quads[2 * VALUES];
static _Float16 halves[2 * VALUES];
static _Alignas(4096) struct { char from[LONGEST + 1040], same[LONGEST + 1040], to[LONGEST + 1040]; } text;
static char *from[VALUES], *same[VALUES], *to[VALUES];
static double double_out[2];
static float float_out[2];
static int integer_out;
static long length;

/* Two loops of `call`, which picks its arguments by `i`. In the second, `i` waits for the last result. */
#define LOOPS(id, call)                                                                  \
    static inline void id##_overlapped(void) {                                           \
        for (long trip = 0; trip < CALLS; trip++) {                                      \
            long i = trip % VALUES;                                                      \
            __auto_type result = call;                                                   \
            __asm__ volatile("" ::"X"(result), "r"(i) : "memory");                       \
        }                                                                                \
    }                                                                                    \
    static void id##_chained(void) {                                                     \
        uint32_t bits = 0, zero = 0;                                                     \
        __asm__("" : "+r"(zero));                                                        \
        for (long trip = 0; trip < CALLS; trip++) {                                      \
            long i = trip % VALUES + (bits & zero);                                      \
            union { __typeof__(call) value; uint32_t bits; } result = {call};            \
            bits = result.bits;                                                          \
            __asm__ volatile("" : "+r"(bits) : "r"(i) : "memory");                       \
        }                                                                                \
    }

/* The chain alone, whose time is taken off: from an integer result, and from one in a vector register. */
static inline float in_register(float value) { __asm__("" : "+x"(value)); return value; }
LOOPS(integer, integers[i])
LOOPS(real, in_register(floats[i]))

struct row {
    const char *names;
    void (*loops[3])(void);
    long length;
    uint64_t ticks[3];
};
static struct row rows[MOST_ROWS];
static int row_count;

#define ROWS(id, names, result, call, shortest, longest)                                                    \
    LOOPS(id, call)                                                                                         \
    __attribute__((constructor)) static void id##_add(void) {                                               \
        for (long bytes = shortest; bytes <= longest; bytes += bytes ? bytes : 1)                           \
            rows[row_count++] = (struct row){names, {id##_overlapped, id##_chained, result##_chained}, bytes}; \
    }
#define DECLARE(type, name) extern type name##_() __asm__(#name);

/* A routine of a header, and one that only compilers call. */
#define PUBLIC(result, name, ...) ROWS(time_##name, #name, result, name(__VA_ARGS__), 0, 0)
#define HIDDEN(result, type, name, parameters, ...) \
    extern type name##_ parameters __asm__(#name);  \
    ROWS(time_##name, #name, result, name##_(__VA_ARGS__), 0, 0)

/* Memory and strings. Buffers are aligned to 16 bytes, as malloc leaves them. */
#define SIZED(name, ...) \
    DECLARE(long, name) ROWS(time_##name, #name, integer, name##_(__VA_ARGS__), 8, LONGEST)
SIZED(memcpy, to[i], from[i], length)
SIZED(memmove, to[i], from[i], length)
SIZED(mempcpy, to[i], from[i], length)
SIZED(memset, to[i], 0, length)
SIZED(memcmp, same[i], from[i], length)
SIZED(bcmp, same[i], from[i], length)
SIZED(memchr, from[i], '?', length)
SIZED(__memcpy_chk, to[i], from[i], length, (long)LONGEST)
SIZED(__memmove_chk, to[i], from[i], length, (long)LONGEST)
SIZED(__memset_chk, to[i], 0, length, (long)LONGEST)
SIZED(strlen, from[i])
SIZED(strcmp, same[i], from[i])
SIZED(strncmp, same[i], from[i], length)
SIZED(strchr, from[i], '?')
SIZED(strcpy, to[i], from[i])
SIZED(__strcpy_chk, to[i], from[i], (long)LONGEST)

static inline long repeat_move(char *to, const char *from) {
    long count = length / 8;
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count)::"memory");
    return *(long *)(to - 8);
}
static inline long repeat_store(char *to) {
    long count = length / 8;
    __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(0L) : "memory");
    return *(long *)(to - 8);
}
ROWS(movs, "rep movs", integer, repeat_move(to[i], from[i]), 32, LONGEST)
ROWS(stos, "rep stos", integer, repeat_store(to[i]), 32, LONGEST)

/* A block is taken and given back at once. The two routines share the time. */
#define PAIR(take, give)                                   \
    DECLARE(void *, take) DECLARE(void, give)              \
    static inline void *take##_and_back(long bytes) {      \
        void *block = take##_(bytes);                      \
        give##_(block, bytes);                             \
        return block;                                      \
    }                                                      \
    ROWS(time_##take, #take "+" #give, integer, take##_and_back(48 + integers[i] % 8), 0, 0)
PAIR(malloc, free)
PAIR(_Znwm, _ZdlPvm)
PAIR(_Znam, _ZdaPv)
DECLARE(void, _ZdlPv)
static inline void *unsized_delete(long bytes) {
    void *block = _Znwm_(bytes);
    _ZdlPv_(block);
    return block;
}
ROWS(unsized, "_Znwm+_ZdlPv", integer, unsized_delete(48 + integers[i] % 8), 0, 0)

static struct { long module, offset; } first_thread_local = {1, 0};
__thread int makes_this_program_module_one;
HIDDEN(integer, void *, __tls_get_addr, (void *), &first_thread_local)
HIDDEN(integer, void *, __errno_location, (void))
HIDDEN(integer, void *, __ctype_b_loc, (void))
HIDDEN(integer, void *, __ctype_tolower_loc, (void))
HIDDEN(integer, void *, __ctype_toupper_loc, (void))
HIDDEN(integer, int, tolower, (int), integers[i] & 127)
HIDDEN(integer, int, toupper, (int), integers[i] & 127)

/* libm, in both precisions. */
#define UNARY(name) PUBLIC(real, name, doubles[i]) PUBLIC(real, name##f, floats[i])
#define ON_UNIT(name) PUBLIC(real, name, unit_doubles[i]) PUBLIC(real, name##f, unit_floats[i])
#define BINARY(name) \
    PUBLIC(real, name, doubles[i], doubles[i + 1]) PUBLIC(real, name##f, floats[i], floats[i + 1])
#define TO_INTEGER(name) PUBLIC(integer, name, doubles[i]) PUBLIC(integer, name##f, floats[i])
#define COMPLEX(name) PUBLIC(real, name, double_pairs[i]) PUBLIC(real, name##f, float_pairs[i])
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(erf)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sqrt) UNARY(cbrt)
UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint) UNARY(nearbyint)
ON_UNIT(asin) ON_UNIT(acos)
BINARY(pow) BINARY(hypot) BINARY(atan2) BINARY(fmod) BINARY(remainder) BINARY(fmin) BINARY(fmax)
TO_INTEGER(lrint) TO_INTEGER(lround) TO_INTEGER(llrint) TO_INTEGER(llround)
COMPLEX(cabs) COMPLEX(carg) COMPLEX(cexp) COMPLEX(csqrt)
PUBLIC(real, fma, doubles[i], doubles[i + 1], doubles[i + 2])
PUBLIC(real, fmaf, floats[i], floats[i + 1], floats[i + 2])
PUBLIC(real, ldexp, doubles[i], 3) PUBLIC(real, ldexpf, floats[i], 3)
PUBLIC(real, scalbn, doubles[i], 3) PUBLIC(real, scalbnf, floats[i], 3)
PUBLIC(real, frexp, doubles[i], &integer_out) PUBLIC(real, frexpf, floats[i], &integer_out)
PUBLIC(real, modf, doubles[i], double_out) PUBLIC(real, modff, floats[i], float_out)
ROWS(time_sincos, "sincos", real, (sincos(doubles[i], double_out, double_out + 1), *double_out), 0, 0)
ROWS(time_sincosf, "sincosf", real, (sincosf(floats[i], float_out, float_out + 1), *float_out), 0, 0)

/* The compilers' runtimes. */
#define ON_COMPLEX(name, type, values) \
    HIDDEN(real, type complex, name, (type, type, type, type), values[i], values[i + 1], values[i + 2], values[i + 3])
ON_COMPLEX(__mulsc3, float, floats) ON_COMPLEX(__muldc3, double, doubles)
ON_COMPLEX(__divsc3, float, floats) ON_COMPLEX(__divdc3, double, doubles)
/* A product over a modulus of 64 bits, which is what such a division is mostly for. */
#define ON_WIDE(name) \
    HIDDEN(integer, Wide, name, (Wide, Wide), (Wide)integers[i] * integers[i + 1], (1UL << 61) - 1)
ON_WIDE(__divti3) ON_WIDE(__udivti3) ON_WIDE(__modti3) ON_WIDE(__umodti3)
HIDDEN(integer, int, __popcountdi2, (long), integers[i])
HIDDEN(real, double, __powidf2, (double, int), doubles[i], 5)
HIDDEN(real, float, __powisf2, (float, int), floats[i], 5)
HIDDEN(real, float, __extendhfsf2, (_Float16), halves[i])
HIDDEN(real, double, __extendhfdf2, (_Float16), halves[i])
/* A half comes back in the low bits of a vector register, as a float does. */
HIDDEN(real, float, __truncsfhf2, (float), floats[i])
HIDDEN(real, float, __truncdfhf2, (double), doubles[i])
#define ON_QUADS(result, type, name) HIDDEN(result, type, name, (Quad, Quad), quads[i], quads[i + 1])
ON_QUADS(real, Quad, __addtf3) ON_QUADS(real, Quad, __subtf3)
ON_QUADS(real, Quad, __multf3) ON_QUADS(real, Quad, __divtf3)
ON_QUADS(integer, int, __eqtf2) ON_QUADS(integer, int, __netf2) ON_QUADS(integer, int, __lttf2)
ON_QUADS(integer, int, __letf2) ON_QUADS(integer, int, __gttf2) ON_QUADS(integer, int, __getf2)
HIDDEN(real, Quad, __extendsftf2, (float), floats[i])
HIDDEN(real, Quad, __extenddftf2, (double), doubles[i])
HIDDEN(real, float, __trunctfsf2, (Quad), quads[i])
HIDDEN(real, double, __trunctfdf2, (Quad), quads[i])
HIDDEN(real, Quad, __floatsitf, (int), integers[i])
HIDDEN(real, Quad, __floatditf, (long), integers[i])
HIDDEN(integer, int, __fixtfsi, (Quad), quads[i])
HIDDEN(integer, long, __fixtfdi, (Quad), quads[i])

/* libmvec, for SSE (b) and AVX2 (d). */
#define VECTOR_1(name, type, values) HIDDEN(real, type, name, (type), *(type##_u *)(values + i))
#define VECTOR_2(name, type, values) \
    HIDDEN(real, type, name, (type, type), *(type##_u *)(values + i), *(type##_u *)(values + i + 1))
#define NARROW(form, operands, name, unit) \
    form(_ZGVbN2##operands##_##name, __m128d, unit##doubles) form(_ZGVbN4##operands##_##name##f, __m128, unit##floats)
#define BROAD(form, operands, name, unit) \
    form(_ZGVdN4##operands##_##name, __m256d, unit##doubles) form(_ZGVdN8##operands##_##name##f, __m256, unit##floats)
#define LIBMVEC(WIDTH)                                                                                   \
    WIDTH(VECTOR_1, v, sin, ) WIDTH(VECTOR_1, v, cos, ) WIDTH(VECTOR_1, v, tan, ) WIDTH(VECTOR_1, v, atan, ) \
    WIDTH(VECTOR_1, v, exp, ) WIDTH(VECTOR_1, v, exp2, ) WIDTH(VECTOR_1, v, tanh, ) WIDTH(VECTOR_1, v, erf, ) \
    WIDTH(VECTOR_1, v, log, ) WIDTH(VECTOR_1, v, log2, ) WIDTH(VECTOR_1, v, log10, )                     \
    WIDTH(VECTOR_1, v, asin, unit_) WIDTH(VECTOR_1, v, acos, unit_)                                      \
    WIDTH(VECTOR_2, vv, pow, ) WIDTH(VECTOR_2, vv, atan2, ) WIDTH(VECTOR_2, vv, hypot, )
LIBMVEC(NARROW)
#pragma GCC push_options
#pragma GCC target("avx2")
LIBMVEC(BROAD)
/* Dirty upper halves would slow the SSE code that is timed next. */
static void clear_upper_halves(void) { _mm256_zeroupper(); }
#pragma GCC pop_options

static void fill(void) {
    uint64_t state = 1;
    for (int i = 0; i < 2 * VALUES; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        double fraction = (state >> 11) * 0x1p-53;
        halves[i] = quads[i] = floats[i] = doubles[i] = 0.1 + 9.9 * fraction;
        unit_floats[i] = unit_doubles[i] = 0.05 + 0.9 * fraction;
        integers[i] = state >> 4;
    }
    for (int i = 0; i < VALUES; i++) {
        float_pairs[i] = double_pairs[i] = CMPLX(doubles[i], doubles[i + 1]);
        from[i] = text.from, same[i] = text.same, to[i] = text.to;
    }
}

static void set_length(long bytes) {
    length = bytes;
    if (!bytes) return;
    memset(text.from, 'a', bytes), memset(text.same, 'a', bytes);
    text.from[bytes - 1] = text.same[bytes - 1] = 0;
}

static void multiply(void) {
    uint64_t value = 3;
    for (int i = 0; i < CHAIN; i++) __asm__ volatile("imul %0, %0" : "+r"(value));
}

static void keep_least(uint64_t *least, void (*work)(void)) {
    for (int sample = 0; sample < 3; sample++) {
        clear_upper_halves();
        _mm_lfence();
        uint64_t start = __rdtsc();
        _mm_lfence();
        work();
        _mm_lfence();
        uint64_t ticks = __rdtsc() - start;
        if (!*least || ticks < *least) *least = ticks;
    }
}

static void nothing(void) {}

int main(void) {
    uint64_t chain = 0, clock = 0;
    fill();
    for (int round = 0; round < ROUNDS; round++)
        for (struct row *row = rows; row < rows + row_count; row++) {
            set_length(row->length);
            for (int loop = 0; loop < 3; loop++) keep_least(&row->ticks[loop], row->loops[loop]);
            keep_least(&chain, multiply), keep_least(&clock, nothing);
        }
    double cycles = 3.0 * CHAIN / (chain - clock) / CALLS;
    for (struct row *row = rows; row < rows + row_count; row++)
        printf("%s\t%ld\t%.2f\t%.2f\n", row->names, row->length, (row->ticks[0] - clock) * cycles,
               ((double)row->ticks[1] - row->ticks[2]) * cycles);
}
