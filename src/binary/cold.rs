//! Finds the cold parts of functions in a stripped file.
//!
//! GCC moves a function's unlikely code to another section, but writes its unwind entry right after
//! the function's own. So an entry that follows a function's, lies elsewhere, and is tied to that function
//! by a jump which no call could stand for, is its cold part.

use std::ops::Range;

use super::image::Image;
use crate::isa::{Flow, Isa};

/// The address of each cold part, with that of its function. `unwound` is in the table's order.
pub fn parts(
    unwound: &[Range<u64>],
    image: &Image,
    isa: &dyn Isa,
    is_unnamed: impl Fn(u64) -> bool,
) -> Vec<(u64, u64)> {
    let jumps_to = |from: &Range<u64>, to: Range<u64>| {
        let scan = |address: u64| Some((address, isa.scan(image.bytes_at(address)?, address)?));
        let code = std::iter::successors(scan(from.start), |(address, (length, _))| {
            scan(address + u64::from(*length))
        });
        code.take_while(|(address, _)| *address < from.end)
            .any(|(_, (_, flow))| matches!(flow, Flow::Jump(target) | Flow::Branch(target, _) if to.contains(&target)))
    };
    let is_cold = |owner: &Range<u64>, part: &Range<u64>| {
        // Linkers put unlikely code first.
        part.end <= owner.start
            && is_unnamed(part.start)
            && (jumps_to(owner, part.clone()) || jumps_to(part, owner.start + 1..owner.end))
    };
    unwound
        .windows(2)
        .filter(|pair| is_cold(&pair[0], &pair[1]))
        .map(|pair| (pair[1].start, pair[0].start))
        .collect()
}
