//! Adds one slice to another.

#[inline(never)]
fn add(to: &mut [u32], from: &[u32]) {
    for (to, from) in to.iter_mut().zip(from) { /* hot */
        *to += from;
    }
}

fn main() {
    let (mut to, from) = (vec![0; 2048], vec![3; 2048]);
    for _ in 0..200_000 {
        add(std::hint::black_box(&mut to), std::hint::black_box(&from));
    }
    println!("{}", to[5]);
}
