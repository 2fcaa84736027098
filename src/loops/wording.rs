//! Figures as causes and reports write them.

/// `1,234,567`.
pub fn grouped(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `+1,234`, `-5` or `0`.
pub fn signed(change: i128) -> String {
    let sign = ["-", "", "+"][(change.signum() + 1) as usize];
    format!("{sign}{}", grouped(u64::try_from(change.unsigned_abs()).unwrap_or(u64::MAX)))
}

/// A figure with no more digits than matter: none after the point if it is large, and three if it is small.
pub fn figure(value: f64) -> String {
    match value {
        1000.0.. => grouped(value.round() as u64),
        _ => with_decimals(value, if value.abs() < 0.1 { 3 } else { 2 }),
    }
}

/// Without zeros at the end.
pub fn with_decimals(value: f64, most: usize) -> String {
    let scale = 10_f64.powi(most as i32);
    ((value * scale).round() / scale).to_string()
}

/// Cuts the middle out of a long name, whose ends say the most.
pub fn shortened(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.into();
    }
    let tail = most / 3;
    letters[..most - tail - 1].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
}
