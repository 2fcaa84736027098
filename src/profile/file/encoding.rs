//! The bytes of a counts file: a line that names the format and its version, then a zlib stream
//! that holds `Counts` in the postcard encoding. In version 2, a list of sections follows in the stream.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use super::{Counts, Execution, Process, Sections, StoredBlock, StoredFunction};

const MAGIC: &str = "cyclediff counts ";
const VERSION: u32 = 2;
const LONGEST_HEADER: u64 = 32;

impl Counts {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let sections = self.sections.encode()?;
        // What an older cyclediff could read stays readable to it.
        let version = if sections.is_empty() { 1 } else { VERSION };
        let header = format!("{MAGIC}{version}\n").into_bytes();
        let mut stream = ZlibEncoder::new(header, Compression::fast());
        stream.write_all(&postcard::to_stdvec(self)?)?;
        if version > 1 {
            stream.write_all(&postcard::to_stdvec(&sections)?)?;
        }
        Ok(stream.finish()?)
    }

    /// Reads a counts file. Every index in the result is in range.
    pub fn read(path: &Path) -> Result<Counts> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Counts::decode(BufReader::new(file)).with_context(|| path.display().to_string())
    }

    fn decode(mut input: impl BufRead) -> Result<Counts> {
        const AGAIN: &str = "copy it again, or repeat `cyclediff count`";
        let mut header = Vec::new();
        input.by_ref().take(LONGEST_HEADER).read_until(b'\n', &mut header)?;
        let version = match version(&header) {
            Some(known @ 1..=VERSION) => known,
            Some(newer) if newer > VERSION => bail!(
                "this counts file has format version {newer}, and this cyclediff reads up to {VERSION}; \
                 install a newer cyclediff"
            ),
            _ if header.is_empty() => bail!("this file is empty; {AGAIN}"),
            _ if header.starts_with(MAGIC.as_bytes()) || MAGIC.as_bytes().starts_with(&header) => {
                bail!("the counts file is truncated or corrupt (bad first line); {AGAIN}")
            }
            _ => bail!("this is not a counts file; make one with `cyclediff count -o FILE -- COMMAND`"),
        };
        body(input, version)
            .map_err(|error| anyhow!("the counts file is truncated or corrupt ({error}); {AGAIN}"))
    }

    fn is_consistent(&self) -> bool {
        let within = |index: Option<usize>, length| index.is_none_or(|index| index < length);
        let function =
            |function: &StoredFunction| function.object < self.objects.len() && !function.ranges.is_empty();
        let block = |block: &StoredBlock| {
            block.object < self.objects.len()
                && within(block.function, self.functions.len())
                && !block.bytes.is_empty()
                && block.address.checked_add(block.bytes.len() as u64).is_some()
        };
        let execution = |execution: Execution| {
            execution.block < self.blocks.len()
                && execution.taken <= execution.count
                && execution.targets.iter().all(|target| target.block < self.blocks.len())
        };
        let process = |(index, process): (usize, &Process)| {
            within(process.parent, index)
                && within(process.program, self.objects.len())
                && process.executions.decode().all(|decoded| decoded.is_some_and(execution))
        };
        !self.processes.is_empty()
            && self.functions.iter().all(function)
            && self.blocks.iter().all(block)
            && self.blocks.is_sorted_by_key(|block| (block.object, block.address))
            && self.processes.iter().enumerate().all(process)
            && self.sections.agree_with(self)
    }
}

fn version(header: &[u8]) -> Option<u32> {
    str::from_utf8(header).ok()?.strip_prefix(MAGIC)?.strip_suffix('\n')?.parse().ok()
}

fn body(mut input: impl BufRead, version: u32) -> Result<Counts> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(&mut input).read_to_end(&mut bytes)?;
    let (mut counts, mut rest) = postcard::take_from_bytes::<Counts>(&bytes)?;
    if version > 1 {
        let stored;
        (stored, rest) = postcard::take_from_bytes(rest)?;
        counts.sections = Sections::decode(&stored)?;
    }
    ensure!(rest.is_empty() && input.fill_buf()?.is_empty(), "more bytes follow its end");
    ensure!(counts.is_consistent(), "its tables disagree");
    Ok(counts.without_unseen_arguments())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::{Ending, Identity, Object, Path, Target};
    use super::*;

    fn sample() -> Counts {
        let block =
            |address, bytes: &[u8]| StoredBlock { object: 0, function: None, address, bytes: bytes.into() };
        let executions = [
            Execution { block: 1, count: u64::MAX, taken: 0, targets: vec![] },
            Execution { block: 0, count: 9, taken: 8, targets: vec![Target { block: 0, count: 8 }] },
        ];
        Counts {
            command: vec!["a b".into()],
            notes: vec![],
            objects: vec![Object { path: "/a b".into(), identity: Identity::of(b"no build ID") }],
            functions: vec![],
            blocks: vec![block(16, &[0xe2, 0xfe]), block(18, &[0xc3])],
            processes: vec![Process {
                pid: 7,
                parent: None,
                command: vec![],
                program: Some(0),
                threads: 1,
                ending: Ending::Signal(11),
                incomplete: Some("killed".into()),
                executions: executions.into_iter().collect(),
            }],
            sections: Sections {
                simulation: None,
                paths: Some(vec![vec![Path { blocks: vec![0, 1], count: 1 }]]),
            },
        }
    }

    fn error(bytes: &[u8]) -> String {
        Counts::decode(bytes).unwrap_err().to_string()
    }

    #[test]
    fn counts_survive_a_round_trip() {
        let read = Counts::decode(&*sample().to_bytes().unwrap()).unwrap();
        assert_eq!(read, sample());
        let counts: Vec<_> = read.root().executions.iter().map(|run| (run.block, run.count)).collect();
        assert_eq!(counts, [(0, 9), (1, u64::MAX)]);
    }

    #[test]
    fn every_truncation_is_named() {
        let bytes = sample().to_bytes().unwrap();
        for length in 1..bytes.len() {
            assert!(error(&bytes[..length]).contains("truncated"), "{length}");
        }
    }

    #[test]
    fn foreign_and_newer_files_are_named() {
        assert!(error(b"").contains("empty"));
        assert!(error(b"\x7fELF\x02").contains("not a counts file"));
        assert!(error(b"cyclediff counts 3\nanything").contains("newer cyclediff"));
    }

    #[test]
    fn indices_out_of_range_are_refused() {
        let mut counts = sample();
        counts.blocks.pop();
        assert!(error(&counts.to_bytes().unwrap()).contains("tables disagree"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn damage_never_changes_the_counts(place: prop::sample::Index, flip in 1..=255_u8) {
            let mut bytes = sample().to_bytes().unwrap();
            *place.get_mut(&mut bytes) ^= flip;
            prop_assert!(Counts::decode(&*bytes).ok().is_none_or(|read| read == sample()));
        }
    }
}
