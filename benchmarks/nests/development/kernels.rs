//! Each kernel ends with `run_NAME`, which calls it on ordinary input.

include!("../data.rs");

/// An iterator chain that reduces.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn squared_distance(a: &[i32], b: &[i32]) -> i32 {
    a.iter().zip(b).map(|(a, b)| a - b).map(|gap| gap * gap).sum()
}
#[unsafe(no_mangle)]
extern "C" fn run_squared_distance(d: &mut Data) {
    d.sorted[0] = squared_distance(&d.keys[..d.n as usize], &d.table);
}

/// Indexing with bounds checks, which may be hoisted into a version without them.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn indexed_product(size: usize, a: &[f32], b: &[f32], product: &mut [f32]) {
    for i in 0..size {
        for k in 0..size {
            let factor = a[i * size + k];
            for j in 0..size {
                product[i * size + j] += factor * b[k * size + j];
            }
        }
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_indexed_product(d: &mut Data) {
    indexed_product(d.side as usize, &d.x, &d.y, &mut d.z);
}

/// An inner chain of three, which is unrolled away.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn to_grey(colours: &[u8], greys: &mut [u8]) {
    for (colour, grey) in colours.chunks_exact(3).zip(greys) {
        let weighted: u32 = colour.iter().zip([77, 150, 29]).map(|(&part, weight)| part as u32 * weight).sum();
        *grey = (weighted >> 8) as u8;
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_to_grey(d: &mut Data) {
    to_grey(&d.pixels[..3 * d.n as usize], &mut d.canvas);
}

/// A fused multiply-add is an instruction or a call.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn polynomial(coefficients: &[f64; 6], inputs: &[f64], outputs: &mut [f64]) {
    for (output, &input) in outputs.iter_mut().zip(inputs) {
        *output = coefficients.iter().rev().fold(0.0, |sum: f64, &each| sum.mul_add(input, each));
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_polynomial(d: &mut Data) {
    polynomial(d.v.first_chunk().unwrap(), &d.u[..d.n as usize / 2], &mut d.w);
}

/// A step that is known only when it runs.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn scale_channels(samples: &mut [f32], gains: &[f32]) {
    for (channel, gain) in gains.iter().enumerate() {
        for sample in samples[channel..].iter_mut().step_by(gains.len()) {
            *sample = *sample * gain + 0.25;
        }
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_scale_channels(d: &mut Data) {
    scale_channels(&mut d.x[..2 * d.n as usize], &[0.5, 0.75][..d.one as usize]);
}

/// A filter on data that no predictor learns: a select, or a branch.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn sum_of_bright(values: &[u8], threshold: u8) -> u64 {
    values.iter().filter(|&&value| value > threshold).map(|&value| u64::from(value)).sum()
}
#[unsafe(no_mangle)]
extern "C" fn run_sum_of_bright(d: &mut Data) {
    d.table[0] = sum_of_bright(&d.noise, 127 * d.one as u8) as i32;
}

/// Constant sizes, and a walk down columns.
#[unsafe(no_mangle)]
#[inline(never)]
pub fn column_maxima(grid: &[[i32; 32]], maxima: &mut [i32; 32]) {
    for column in 0..32 {
        maxima[column] = grid.iter().map(|row| row[column]).fold(i32::MIN, i32::max);
    }
}
#[unsafe(no_mangle)]
extern "C" fn run_column_maxima(d: &mut Data) {
    column_maxima(&d.keys.as_chunks().0[..2 * d.side as usize], d.table.first_chunk_mut().unwrap());
}
