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

/// A function's name, without as much of its parameters, template arguments and scopes as it takes to fit.
pub fn short_name(name: &str, most: usize) -> String {
    let fits = |name: &str| name.chars().count() <= most;
    if fits(name) || name.contains("operator") || name.contains(" as ") {
        return shortened(name, most);
    }
    let plain = with_plain_arguments(name);
    // In Rust, `::<` opens the arguments.
    let scopes =
        plain.match_indices("::").map(|(at, _)| &plain[at + 2..]).filter(|rest| !rest.starts_with('<'));
    // gfortran writes `__module_MOD_procedure`.
    let procedure = plain.split_once("_MOD_").filter(|_| plain.starts_with("__")).map(|(_, rest)| rest);
    let forms: Vec<&str> = [&*plain].into_iter().chain(scopes).chain(procedure).collect();
    match forms.iter().find(|form| fits(form)) {
        Some(form) => form.to_string(),
        None => forms[forms.len() - 1].chars().take(most.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// Without parameters, and with each list of template arguments cut down to the different plain types in it:
/// `sort<double*, less>` for `sort<__normal_iterator<double*, std::vector<double*>>, ops::less>(…)`.
fn with_plain_arguments(name: &str) -> String {
    let (mut out, mut word, mut types, mut depth) = (String::new(), String::new(), Vec::new(), 0_usize);
    for letter in name.chars() {
        match letter {
            '(' if depth == 0 && !out.is_empty() && !out.ends_with("::") => break,
            '<' => {
                depth += 1;
                word.clear();
            }
            ':' if depth > 0 => word.clear(),
            '>' | ',' if depth > 0 => {
                let plain = std::mem::take(&mut word).trim().to_string();
                let is_type = plain.contains(char::is_alphanumeric);
                types.extend((is_type && !types.contains(&plain)).then_some(plain));
                depth -= usize::from(letter == '>');
                if depth == 0 {
                    out += &format!("<{}>", std::mem::take(&mut types).join(", "));
                }
            }
            _ if depth > 0 => word.push(letter),
            _ => out.push(letter),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_keeps_the_function_and_what_tells_its_instances_apart() {
        let template =
            "std::__sort<__gnu_cxx::__iterator<double*, std::vector<double*> >, ops::less>(int, int)";
        assert_eq!(
            [200, 40, 22, 15].map(|most| short_name(template, most)),
            [template, "std::__sort<double*, less>", "__sort<double*, less>", "__sort<double*…"]
        );
        assert_eq!(short_name("miniz::deflate::core::compress_inner", 30), "deflate::core::compress_inner");
        assert_eq!(short_name("ns::Box<std::pair<int, int> >::fill(int) const", 20), "ns::Box<int>::fill");
        assert_eq!(short_name("__least_squares_MOD_solve", 20), "solve");
    }
}
