//! Advice that several of the commands give.

/// A hint that names the candidate most like `wanted`, or nothing if none is near.
pub fn nearest<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(wanted, candidate), candidate));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, candidate)) if likeness > 0.8 => format!("; did you mean `{candidate}`?"),
        _ => String::new(),
    }
}

pub fn optnone_note(functions: usize) -> String {
    format!(
        "Most passes skip functions marked optnone, and the input has {functions}. \
         Make the IR with `clang -O2 -Xclang -disable-llvm-passes -emit-llvm`, or give the source."
    )
}
