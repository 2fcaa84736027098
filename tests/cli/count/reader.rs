//! Reads a counts file as `docs/count.md` describes it, with none of the product's code.

use std::io::Read;
use std::path::Path;

use iced_x86::{Decoder, DecoderOptions, Instruction};

pub struct Counts {
    pub command: Vec<String>,
    pub notes: Vec<String>,
    /// Their paths.
    pub objects: Vec<String>,
    /// The symbol, object and entry of each.
    pub functions: Vec<(String, usize, u64)>,
    pub blocks: Vec<Block>,
    pub processes: Vec<Process>,
    /// For each process, the blocks and count of each path, if they were counted.
    pub paths: Vec<Vec<(Vec<usize>, u64)>>,
}

pub struct Block {
    pub object: usize,
    pub address: u64,
    pub bytes: Vec<u8>,
}

pub struct Process {
    pub threads: u64,
    pub incomplete: Option<String>,
    pub executions: Vec<Execution>,
}

pub struct Execution {
    pub block: usize,
    pub count: u64,
    pub taken: u64,
    /// Blocks and counts.
    pub targets: Vec<(usize, u64)>,
}

impl Block {
    pub fn instructions(&self) -> Vec<Instruction> {
        Decoder::with_ip(64, &self.bytes, self.address, DecoderOptions::NONE).into_iter().collect()
    }
}

impl Counts {
    pub fn read(path: &Path) -> Counts {
        let (file, mut body) = (std::fs::read(path).unwrap(), Vec::new());
        let has_sections = file.starts_with(b"cyclediff counts 2\n");
        let stream =
            if has_sections { &file[19..] } else { file.strip_prefix(b"cyclediff counts 1\n").unwrap() };
        flate2::read::ZlibDecoder::new(stream).read_to_end(&mut body).unwrap();
        let mut input = Input(&body);
        let mut counts = Counts {
            command: input.list(Input::text),
            notes: input.list(Input::text),
            objects: input.list(Input::object),
            functions: input.list(Input::function),
            blocks: input.list(Input::block),
            processes: input.list(Input::process),
            paths: Vec::new(),
        };
        let sections =
            if has_sections { input.list(|input| (input.text(), input.bytes())) } else { Vec::new() };
        if let Some((_, bytes)) = sections.iter().find(|(name, _)| name == "paths") {
            counts.paths =
                Input(bytes).list(|input| input.list(|input| (input.list(Input::index), input.number())));
        }
        assert!(input.0.is_empty());
        counts
    }

    /// Each execution of each process, with its block.
    pub fn executions(&self) -> impl Iterator<Item = (&Block, &Execution)> {
        let all = self.processes.iter().flat_map(|process| &process.executions);
        all.map(|execution| (&self.blocks[execution.block], execution))
    }

    pub fn instructions(&self) -> u64 {
        self.executions().map(|(block, run)| run.count * block.instructions().len() as u64).sum()
    }

    /// How often the first instruction of a function ran, in each process that ran it.
    pub fn entries(&self, symbol: &str) -> Vec<u64> {
        let entries = self.functions.iter().filter(|function| function.0 == symbol);
        let entries: Vec<_> = entries.map(|function| (function.1, function.2)).collect();
        let is_entry = |(block, _): &(&Block, _)| entries.contains(&(block.object, block.address));
        self.executions().filter(is_entry).map(|(_, execution)| execution.count).collect()
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take(&mut self, length: usize) -> Vec<u8> {
        self.0.split_off(..length).unwrap().into()
    }

    fn number(&mut self) -> u64 {
        let digits = self.take(self.0.iter().position(|byte| *byte < 128).unwrap() + 1);
        digits.iter().rev().fold(0, |value, digit| value << 7 | u64::from(digit & 127))
    }

    fn index(&mut self) -> usize {
        self.number() as usize
    }

    fn bytes(&mut self) -> Vec<u8> {
        let length = self.index();
        self.take(length)
    }

    fn text(&mut self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.number()).map(|_| item(self)).collect()
    }

    fn optional<T>(&mut self, item: impl FnMut(&mut Self) -> T) -> Option<T> {
        self.list(item).pop()
    }

    fn object(&mut self) -> String {
        let path = self.text();
        let _identity = match self.number() {
            0 => Vec::new(),
            1 => self.bytes(),
            _ => self.take(32),
        };
        path
    }

    fn function(&mut self) -> (String, usize, u64) {
        let (object, symbol) = (self.index(), self.text());
        (symbol, object, self.list(|input| (input.number(), input.number()))[0].0)
    }

    fn block(&mut self) -> Block {
        let (object, _function) = (self.index(), self.optional(Input::index));
        Block { object, address: self.number(), bytes: self.bytes() }
    }

    fn process(&mut self) -> Process {
        let (_pid, _parent) = (self.number(), self.optional(Input::index));
        let (_command, _program) = (self.list(Input::text), self.optional(Input::index));
        let threads = self.number();
        let _status = (self.number() < 2).then(|| self.take(1));
        let (incomplete, packed) = (self.optional(Input::text), self.bytes());
        let (mut input, mut executions, mut block) = (Input(&packed), Vec::new(), 0);
        while !input.0.is_empty() {
            block += input.index();
            let (count, taken) = (input.number(), input.number());
            let targets = input.list(|input| (input.index(), input.number()));
            executions.push(Execution { block, count, taken, targets });
        }
        Process { threads, incomplete, executions }
    }
}
