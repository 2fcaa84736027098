//! LLVM's disassembler, as an oracle for the architectures whose text we partly make ourselves.

use std::process::Command;

use regex::Regex;

use super::assembly;

pub const PROGRAM: &str = "llvm-mc-22";

pub struct Disassembler {
    pub arguments: &'static [&'static str],
    /// Instructions that end any block which one before them began. The last is `marker`.
    pub separator: &'static [&'static [u8]],
    pub marker: &'static str,
}

impl Disassembler {
    /// `None` where LLVM sees no instruction, or one that is unpredictable.
    pub fn texts(&self, instructions: &[Vec<u8>]) -> Vec<Option<String>> {
        let line =
            |bytes: &[u8]| format!("[{}]\n", Vec::from_iter(bytes.iter().map(u8::to_string)).join(","));
        let separator: String = self.separator.iter().map(|bytes| line(bytes)).collect();
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, instructions.iter().map(|each| line(each) + &separator).collect::<String>())
            .unwrap();
        let output = Command::new(PROGRAM)
            .arg("--disassemble")
            .args(self.arguments)
            .arg(input.path())
            .output()
            .unwrap();
        let [listing, warnings] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let first_line = |part: &str| {
            let line = part.lines().find(|line| line.starts_with('\t') && *line != "\t.text")?;
            Some(Vec::from_iter(line.split('@').next()?.split_whitespace()).join(" "))
        };
        let parts = Regex::new(&format!(r"\t{}\w*\n", self.marker)).unwrap();
        let mut texts: Vec<_> = parts.split(&listing).map(first_line).collect();
        assert_eq!(texts.pop().map(|_| texts.len()), Some(instructions.len()), "{warnings}");
        for warning in Regex::new(r":(\d+):\d+: warning").unwrap().captures_iter(&warnings) {
            let (line, period) = (warning[1].parse::<usize>().unwrap() - 1, 1 + self.separator.len());
            if line % period == 0 {
                texts[line / period] = None;
            }
        }
        texts
    }
}

/// Its words, with every number in decimal.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split([' ', ',', '#', '(', ')', '[', ']', '{', '}']).filter(|word| !word.is_empty());
    words
        .map(|word| assembly::number(word).map_or(word.into(), |number| (number as i32).to_string()))
        .collect()
}
