//! The little program in which an inlined call lists its code and lines.

use std::ops::Range;

/// A stretch of code, counted from the start of the outermost function, and its place in the callee.
#[derive(Debug, PartialEq)]
pub struct Stretch {
    pub code: Range<u32>,
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// `file` and `line` are where the callee starts. A stretch without an end runs to `function_size`.
pub fn stretches(mut program: &[u8], mut file: u32, mut line: u32, function_size: u32) -> Vec<Stretch> {
    const OPEN: u32 = u32::MAX;
    let mut stretches: Vec<Stretch> = Vec::new();
    let (mut offset, mut column) = (0_u32, 0);
    while let Some(operation @ 1..) = number(&mut program)
        && let Some(operand) = number(&mut program)
    {
        let open = stretches.last_mut().filter(|last| last.code.end == OPEN);
        // For an operation that starts a stretch: how far on it does, and its length if that is known.
        let mut starts = None;
        match operation {
            1 => offset = operand,
            3 => starts = Some((operand, None)),
            4 => {
                offset = offset.wrapping_add(operand);
                open.into_iter().for_each(|last| last.code.end = last.code.start.wrapping_add(operand));
                continue;
            }
            5 => file = operand,
            6 => line = line.wrapping_add_signed(signed(operand)),
            9 => column = operand,
            11 => {
                line = line.wrapping_add_signed(signed(operand >> 4));
                starts = Some((operand & 0xf, None));
            }
            12 => starts = number(&mut program).map(|distance| (distance, Some(operand))),
            _ => {}
        }
        if let Some((distance, length)) = starts {
            offset = offset.wrapping_add(distance);
            open.into_iter().for_each(|last| last.code.end = offset);
            let end = length.map_or(OPEN, |length| offset.wrapping_add(length));
            stretches.push(Stretch { code: offset..end, file, line, column });
        }
    }
    stretches.iter_mut().for_each(|stretch| stretch.code.end = stretch.code.end.min(function_size));
    stretches.retain(|stretch| !stretch.code.is_empty());
    stretches
}

/// One, two or four bytes, most significant first.
fn number(bytes: &mut &[u8]) -> Option<u32> {
    let (length, mask) = match bytes.first()? {
        ..0x80 => (1, 0x7f),
        0x80..0xc0 => (2, 0x3fff),
        0xc0..0xe0 => (4, 0x1fff_ffff),
        _ => return None,
    };
    Some(bytes.split_off(..length)?.iter().fold(0, |number, byte| number << 8 | u32::from(*byte)) & mask)
}

/// The sign is the lowest bit.
fn signed(number: u32) -> i32 {
    let size = (number >> 1) as i32;
    if number & 1 == 1 { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// LLVM never writes operation 12, so the tests that compile do not meet it.
    #[test]
    fn a_stretch_with_its_own_length_leaves_the_offset_at_its_start() {
        let found = stretches(&[11, 0x43, 6, 3, 12, 5, 0x81, 0, 12, 2, 9, 0], 8, 20, 1000);
        let found: Vec<_> = found.into_iter().map(|stretch| (stretch.code, stretch.line)).collect();
        assert_eq!(found, [(3..259, 22), (259..264, 21), (268..270, 21)]);
    }
}
