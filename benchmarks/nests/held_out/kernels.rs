//! Each kernel ends with `run_NAME`, which calls it on ordinary input.

include!("../data.rs");

/// Overlapping windows, whose inner sum is unrolled away.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn moving_average(values: &[f32], averages: &mut [f32]) {
    for (window, average) in values.windows(4).zip(averages) {
        *average = window.iter().sum::<f32>() * 0.25;
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_moving_average(d: &mut Data) {
    moving_average(&d.x[..d.n as usize], &mut d.z);
}

/// An inner copy, which may become a call.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn crop(image: &[u8], pitch: usize, width: usize, cropped: &mut [u8]) {
    for (from, to) in image.chunks_exact(pitch).zip(cropped.chunks_exact_mut(width)) {
        for (from, to) in from.iter().zip(to) {
            *to = *from;
        }
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_crop(d: &mut Data) {
    crop(&d.pixels, 3 * d.side as usize, 2 * d.side as usize, &mut d.canvas);
}

/// Two chains, with a remainder after each block.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn checksum(bytes: &[u8]) -> u32 {
    let (mut low, mut high) = (1u32, 0u32);
    for block in bytes.chunks(512) {
        for &byte in block {
            low += u32::from(byte);
            high += low;
        }
        (low, high) = (low % 65521, high % 65521);
    }
    high << 16 | low
}
#[unsafe(no_mangle)]
extern "C" fn run_checksum(d: &mut Data) {
    d.table[0] = checksum(&d.pixels[..4 * d.n as usize]) as i32;
}

/// Rounding is an instruction or a call, and the flag may be hoisted.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn snap_to_grid(values: &[f32], snapped: &mut [f32], spacing: f32, upwards: bool) {
    for (snapped, value) in snapped.iter_mut().zip(values) {
        let cells = value / spacing;
        *snapped = spacing * if upwards { cells.ceil() } else { cells.floor() };
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_snap_to_grid(d: &mut Data) {
    snap_to_grid(&d.x[..d.n as usize], &mut d.z, 0.01, d.one == 0);
}

/// Inner loops of a generic size.
fn multiply<const N: usize>(a: &[[f64; N]; N], b: &[[f64; N]; N]) -> [[f64; N]; N] {
    let mut product = [[0.0; N]; N];
    for i in 0..N {
        for j in 0..N {
            for k in 0..N {
                product[i][j] += a[i][k] * b[k][j];
            }
        }
    }
    product
}
#[unsafe(no_mangle)]
#[inline(never)]
pub fn compose_all(by: &[[f64; 4]; 4], matrices: &[[[f64; 4]; 4]], composed: &mut [[[f64; 4]; 4]]) {
    for (matrix, composed) in matrices.iter().zip(composed) {
        *composed = multiply(by, matrix);
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_compose_all(d: &mut Data) {
    let matrices = &d.u.as_chunks().0.as_chunks().0[..d.side as usize];
    compose_all(&matrices[0], matrices, d.w.as_chunks_mut().0.as_chunks_mut().0);
}

/// A nest that is written as one chain.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn count_inversions(values: &[i32]) -> usize {
    let pairs = values.iter().enumerate().flat_map(|(at, a)| values[at + 1..].iter().map(move |b| (a, b)));
    pairs.filter(|(a, b)| a > b).count()
}
#[unsafe(no_mangle)]
extern "C" fn run_count_inversions(d: &mut Data) {
    d.table[0] = count_inversions(&d.keys[..d.n as usize / 4]) as i32;
}

/// A store under a test that is seldom true: a branch, or a mask.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn mark_peaks(heights: &[i32], marks: &mut [i32], limit: i32) {
    for at in 0..heights.len().min(marks.len()) {
        if heights[at] > limit {
            marks[at] = heights[at] - limit;
        }
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_mark_peaks(d: &mut Data) {
    mark_peaks(&d.keys[..2 * d.n as usize], &mut d.table, d.n as i32 - 10);
}
