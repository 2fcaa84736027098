//! Decodes from a table of bit patterns, for the instructions that an architecture's decoder lacks.
//!
//! A row has a pattern of 16 or 32 bits, two blanks, and assembly text. In the pattern, a letter marks a bit of a
//! field, and a dot one that is ignored. In the text, `<hl*2+1>` is the number made of the bits `h`, then the bits
//! `l`, times 2, plus 1. `<t:a|b>` picks a word by its number; if that word is `_` or missing, the row does not
//! apply. A line `name = a|b` names such a list. Where several rows apply, the one with the most fixed bits wins.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

pub struct Patterns(Vec<PatternRow>);

struct PatternRow {
    /// In bits.
    length: usize,
    mask: u32,
    value: u32,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(&'static str),
    Field { bits: Vec<usize>, factor: i64, offset: i64, words: Vec<&'static str> },
}

impl Patterns {
    /// `table` is part of the program, and a test reads each, so a fault in one is a bug.
    pub fn new(table: &'static str) -> Patterns {
        let lines = || table.lines().filter(|line| !line.starts_with('#'));
        let lists: FxHashMap<&str, &str> = lines().filter_map(|line| line.split_once(" = ")).collect();
        let mut rows: Vec<PatternRow> = lines()
            .filter_map(|line| line.split_once("  "))
            .map(|row| PatternRow::new(row, &lists))
            .collect();
        rows.sort_by_key(|row| row.mask.count_zeros());
        Patterns(rows)
    }

    pub fn text(&self, word: u32, bytes: u8) -> Option<String> {
        let applies =
            |row: &&PatternRow| word & row.mask == row.value && row.length == 8 * usize::from(bytes);
        self.0.iter().filter(applies).find_map(|row| row.pieces.iter().map(|each| each.text(word)).collect())
    }

    /// For each row, `count` words that fit its pattern.
    #[cfg(test)]
    pub fn examples(&self, count: usize) -> Vec<u32> {
        use rand::{RngExt, SeedableRng};
        let mut random = rand::rngs::StdRng::seed_from_u64(0);
        let rows = self.0.iter().flat_map(|row| std::iter::repeat_n(row, count));
        rows.map(|row| row.value | random.random::<u32>() >> (32 - row.length) & !row.mask).collect()
    }
}

impl PatternRow {
    fn new((pattern, text): (&str, &'static str), lists: &FxHashMap<&str, &'static str>) -> PatternRow {
        static FIELD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"<([a-z]+)(?:\*(-?\d+))?([-+]\d+)?(?::([^>]+))?>").unwrap());
        let marks: Vec<char> = pattern.chars().rev().filter(|&mark| mark != ' ').collect();
        let marked =
            |wanted: char| (0..marks.len()).rev().filter(|&bit| marks[bit] == wanted).collect::<Vec<_>>();
        let set = |mark| marked(mark).iter().fold(0, |all, bit| all | 1 << bit);
        let (mut pieces, mut done) = (Vec::new(), 0);
        for field in FIELD.captures_iter(text) {
            let number = |group, usual| field.get(group).map_or(usual, |it| it.as_str().parse().unwrap());
            let list = field.get(4).map(|list| lists.get(list.as_str()).copied().unwrap_or(list.as_str()));
            pieces.push(Piece::Text(&text[done..field.get_match().start()]));
            pieces.push(Piece::Field {
                bits: field[1].chars().flat_map(marked).collect(),
                factor: number(2, 1),
                offset: number(3, 0),
                words: list.map_or(Vec::new(), |list| list.split('|').collect()),
            });
            done = field.get_match().end();
        }
        pieces.push(Piece::Text(&text[done..]));
        PatternRow { length: marks.len(), mask: set('0') | set('1'), value: set('1'), pieces }
    }
}

impl Piece {
    fn text(&self, word: u32) -> Option<String> {
        let (bits, factor, offset, words) = match self {
            Piece::Text(text) => return Some(text.to_string()),
            Piece::Field { bits, factor, offset, words } => (bits, factor, offset, words),
        };
        let number = bits.iter().fold(0, |all, bit| all << 1 | i64::from(word >> bit & 1)) * factor + offset;
        match words.is_empty() {
            true => Some(number.to_string()),
            false => words.get(number as usize).filter(|&&word| word != "_").map(|word| word.to_string()),
        }
    }
}
