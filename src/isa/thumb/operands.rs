//! Thumb's registers, and an instruction's text as a list of operands.

use std::sync::LazyLock;

use crate::isa::{Abi, Operand, Reg, RegSet, assembly, listed};

pub const STACK: Reg = Reg(13);
pub const LINK: Reg = Reg(14);
pub const COUNTER: Reg = Reg(15);
pub const FLAGS: Reg = Reg(16);
pub const FLOAT_FLAGS: Reg = Reg(17);
/// Helium's mask of lanes.
pub const PREDICATE: Reg = Reg(18);
/// `s0` to `s31`. A double is two of them, and a vector four.
pub const FLOATS: RegSet = RegSet::range(FIRST_FLOAT, FIRST_FLOAT + 32);
const FIRST_FLOAT: u8 = 32;

/// A call keeps `r4` to `r11`, `sp` and `s16` to `s31`.
pub const AAPCS: Abi = Abi {
    caller_saved: RegSet::range(0, FIRST_FLOAT + 16)
        .without(RegSet::range(4, 12))
        .without(RegSet::range(STACK.0, STACK.0 + 1)),
    arguments: [Reg(0), Reg(1), Reg(2), Reg(3)],
};

pub fn name(register: Reg) -> &'static str {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let mut names: Vec<String> = (0..13).map(|number| format!("r{number}")).collect();
        names.extend(["sp", "lr", "pc", "flags", "fpscr", "vpr"].map(String::from));
        names.resize(FIRST_FLOAT.into(), "?".into());
        names.into_iter().chain((0..32).map(|number| format!("s{number}"))).collect()
    });
    NAMES.get(register.index()).map_or("?", String::as_str)
}

#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    /// `r`, `s`, `d` or `q`.
    pub file: char,
    pub first: Reg,
    pub one_lane: bool,
    /// Followed by `!`.
    pub written_back: bool,
}

#[derive(Clone, PartialEq)]
pub enum Argument<'a> {
    Register(Register),
    /// A floating-point constant has no value here.
    Immediate(Option<i64>),
    Label(u64),
    List(Vec<Register>),
    /// What stands between the brackets, and whether `!` follows them.
    Address(Vec<Argument<'a>>, bool),
    /// Of the operand before it: `lsl`, `asr`, `uxtw` and so on, and by how much.
    Shift(&'a str, i64),
    /// A condition, or a system register.
    Word(&'a str),
}

pub struct Statement<'a> {
    /// With its types, as in `vcvt.f32.s32`.
    pub mnemonic: &'a str,
    /// Without them.
    pub stem: &'a str,
    pub arguments: Vec<Argument<'a>>,
    pub address: u64,
}

impl Register {
    fn read(text: &str) -> Option<Register> {
        let (name, lane) = text
            .trim_end_matches('!')
            .split_once('[')
            .map_or((text.trim_end_matches('!'), false), |(name, _)| (name, true));
        let (file, first) = match name {
            "sp" => ('r', STACK.0),
            "lr" => ('r', LINK.0),
            "pc" => ('r', COUNTER.0),
            _ => {
                match (name.chars().next()?, name.get(1..)?.parse::<u8>().ok().filter(|&number| number < 32)?)
                {
                    ('r', number) => ('r', number),
                    (file @ ('s' | 'd' | 'q'), number) => (file, FIRST_FLOAT + number * words_in(file) % 32),
                    _ => return None,
                }
            }
        };
        Some(Register { file, first: Reg(first), one_lane: lane, written_back: text.ends_with('!') })
    }

    pub fn bytes(self) -> u16 {
        4 * u16::from(words_in(self.file))
    }

    /// The program counter is left out, since nothing waits for it.
    pub fn parts(self) -> RegSet {
        RegSet::range(self.first.0, self.first.0 + words_in(self.file)) - [COUNTER].into_iter().collect()
    }
}

fn words_in(file: char) -> u8 {
    match file {
        'q' => 4,
        'd' => 2,
        _ => 1,
    }
}

impl<'a> Argument<'a> {
    fn read(text: &'a str) -> Argument<'a> {
        let inside = || text.trim_matches(['[', ']', '{', '}', '!']).split(", ");
        match (text.as_bytes().first(), text.split_once(" #")) {
            (Some(b'['), _) => Argument::Address(inside().map(Argument::read).collect(), text.ends_with('!')),
            (Some(b'{'), _) => Argument::List(inside().filter_map(Register::read).collect()),
            (Some(b'#'), _) => {
                Argument::Immediate(assembly::number(&text[1..]).map(|value| (value as i32).into()))
            }
            (_, Some((kind, bits))) => Argument::Shift(kind, assembly::number(bits).unwrap_or(0)),
            _ if text == "rrx" => Argument::Shift(text, 1),
            _ => (Register::read(text).map(Argument::Register))
                .or(assembly::number(text).map(|target| Argument::Label(target as u64)))
                .unwrap_or(Argument::Word(text)),
        }
    }

    pub fn register(&self) -> Option<Register> {
        match *self {
            Argument::Register(register) => Some(register),
            _ => None,
        }
    }

    /// Those that it names outside any brackets.
    pub fn registers(&self) -> &[Register] {
        match self {
            Argument::Register(register) => std::slice::from_ref(register),
            Argument::List(registers) => registers,
            _ => &[],
        }
    }
}

impl<'a> Statement<'a> {
    pub fn read(text: &'a str, address: u64) -> Statement<'a> {
        let (mnemonic, operands) = assembly::split(text);
        let stem = mnemonic.split('.').next().unwrap_or(mnemonic);
        Statement { mnemonic, stem, arguments: operands.into_iter().map(Argument::read).collect(), address }
    }

    pub fn is(&self, list: &str) -> bool {
        listed(list, self.stem)
    }

    pub fn register(&self, at: usize) -> Option<Register> {
        self.arguments.get(at)?.register()
    }

    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.arguments.iter().flat_map(Argument::registers).copied()
    }

    pub fn label(&self) -> Option<u64> {
        match self.arguments.last()? {
            Argument::Label(target) => Some(*target),
            _ => None,
        }
    }

    /// The width of the first type, such as 2 for `.s16`.
    pub fn lane_bytes(&self) -> Option<u8> {
        let bits: u8 =
            self.mnemonic.split('.').nth(1)?.trim_start_matches(char::is_alphabetic).parse().ok()?;
        Some(bits / 8)
    }

    /// What the program counter reads as.
    pub fn counter(&self) -> i64 {
        self.address.wrapping_add(4) as i64
    }

    /// An operand that can hold an integer, times the factor of its shift.
    pub fn term(&self, at: usize) -> Option<(Operand, i64)> {
        let operand = match *self.arguments.get(at)? {
            Argument::Immediate(value) => Operand::Constant(value?),
            Argument::Register(Register { first: COUNTER, .. }) => Operand::Constant(self.counter()),
            Argument::Register(Register { file: 'r' | 's', first, .. }) => Operand::Register(first),
            _ => return None,
        };
        match self.arguments.get(at + 1) {
            Some(&Argument::Shift("lsl", bits)) => Some((operand, 1 << bits)),
            Some(Argument::Shift(..)) => None,
            _ => Some((operand, 1)),
        }
    }
}
