//! Helps the architectures that learn an instruction's meaning from its assembly text.

use std::sync::LazyLock;

use elsa::sync::FrozenMap;

/// The mnemonic, and the operands between the commas that no bracket encloses.
pub fn split(text: &str) -> (&str, Vec<&str>) {
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let mut depth = 0;
    let is_between = |letter: char| {
        depth += i32::from("[{".contains(letter)) - i32::from("]}".contains(letter));
        letter == ',' && depth == 0
    };
    (mnemonic, operands.split(is_between).map(str::trim).filter(|each| !each.is_empty()).collect())
}

/// In decimal, or in hexadecimal after `0x`.
pub fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    Some((u64::from_str_radix(digits, radix).ok()? as i64).wrapping_mul(sign))
}

/// A form's name that lasts. There are some thousands at most.
pub fn form(mnemonic: &str, kinds: &[impl AsRef<str>]) -> &'static str {
    static FORMS: LazyLock<FrozenMap<String, String>> = LazyLock::new(FrozenMap::new);
    let kinds: Vec<&str> = kinds.iter().map(AsRef::as_ref).filter(|kind| !kind.is_empty()).collect();
    let form = format!("{mnemonic} {}", kinds.join(",")).trim_end().to_string();
    FORMS.get(&form).unwrap_or_else(|| FORMS.insert(form.clone(), form))
}
