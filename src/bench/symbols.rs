//! Names the code that samples fell in.

use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use object::{ReadCache, ReadRef};
use rustc_hash::FxHashMap;

use super::layout::LINE_BYTES;
use super::perf::{Sample, Spot};
use super::samples::{Hit, SampledSite};
use crate::binary::{self, Function};

/// Stands for the stubs through which a file calls shared libraries.
pub const STUBS: &str = "[plt]";

/// The functions of one linked file.
#[derive(Default)]
pub struct FunctionMap {
    pub functions: Vec<Function>,
    /// Every range of every function, in order.
    parts: Vec<Part>,
    /// The positions of the parts that have each name and size.
    alike: FxHashMap<(Option<Arc<str>>, u64), Vec<usize>>,
    /// Ranges of the file that are loaded, and the link address of each.
    segments: Vec<(Range<u64>, u64)>,
    bytes: Option<ReadCache<std::fs::File>>,
}

struct Part {
    addresses: Range<u64>,
    /// `None` without a symbol: a name made of an address would pair unrelated code.
    function: Option<Arc<str>>,
}

impl Part {
    fn key(&self) -> (Option<Arc<str>>, u64) {
        (self.function.clone(), self.addresses.end - self.addresses.start)
    }
}

impl FunctionMap {
    pub fn read(path: &Path) -> Result<FunctionMap> {
        use object::{Object, ObjectSection, ObjectSegment};
        let file = binary::File::open(path)?;
        let object = file.objects().into_iter().next().context("there is no code in it")??;
        let mut parts = Vec::new();
        for function in &object.functions {
            let name = function.named.then(|| Arc::<str>::from(&*function.name));
            let part = |range: &Range<u64>| Part { addresses: range.clone(), function: name.clone() };
            parts.extend(function.ranges.iter().map(part));
        }
        let cache = ReadCache::new(std::fs::File::open(path)?);
        let headers = object::File::parse(&cache)?;
        let stubs =
            headers.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".plt")));
        let stubs = stubs.map(|section| section.address()..section.address() + section.size());
        parts.extend(stubs.map(|addresses| Part { addresses, function: Some(STUBS.into()) }));
        parts.sort_by_key(|part| part.addresses.start);
        let segments = (headers.segments())
            .map(|segment| (segment.file_range(), segment.address()))
            .map(|((start, size), address)| (start..start + size, address))
            .collect();
        let mut alike = FxHashMap::<_, Vec<_>>::default();
        parts.iter().enumerate().for_each(|(index, part)| alike.entry(part.key()).or_default().push(index));
        Ok(FunctionMap { functions: object.functions, parts, alike, segments, bytes: Some(cache) })
    }

    /// Our part that has the code of the one at `index` in another layout.
    fn twin(&self, layout: &FunctionMap, index: usize) -> Option<&Part> {
        let key = layout.parts[index].key();
        let rank = layout.alike.get(&key)?.binary_search(&index).ok()?;
        Some(&self.parts[*self.alike.get(&key)?.get(rank)?])
    }

    /// The function that is called directly by the instruction whose last byte is at `offset`.
    fn called_at(&self, offset: u64) -> Option<&str> {
        const CALL: u8 = 0xe8;
        let bytes = self.bytes.as_ref()?.read_bytes_at(offset.checked_sub(4)?, 5).ok()?;
        let distance = i32::from_le_bytes(bytes.strip_prefix(&[CALL])?.try_into().ok()?);
        let (index, inside) = self.locate((offset + 1).checked_add_signed(distance.into())?)?;
        self.parts[index].function.as_deref().filter(|&name| inside == 0 && name != STUBS)
    }

    /// The position in `parts` of the byte at `offset` in the file, and how far into the part it is.
    fn locate(&self, offset: u64) -> Option<(usize, u64)> {
        let (range, start) = self.segments.iter().find(|(range, _)| range.contains(&offset))?;
        let address = start + (offset - range.start);
        let index = self.parts.partition_point(|part| part.addresses.start <= address).checked_sub(1)?;
        let addresses = &self.parts[index].addresses;
        addresses.contains(&address).then(|| (index, address - addresses.start))
    }
}

/// Reads each file once.
#[derive(Default)]
pub struct Namer {
    files: FxHashMap<Arc<Path>, Rc<FunctionMap>>,
    /// For a library in another layout, the one as built.
    originals: FxHashMap<Arc<Path>, Arc<Path>>,
}

impl Namer {
    /// Names the samples of a run of `program`, which is `as_built` or another layout of it.
    ///
    /// Both paths must be canonical, as the kernel's are.
    pub fn hits(
        &mut self,
        samples: &[Sample],
        period: f64,
        program: &Path,
        as_built: &Arc<Path>,
    ) -> Vec<Hit> {
        let hit = |sample: &Sample| {
            let site = self.site(&sample.spot, program, as_built);
            // An unused slot of the frame may still hold the return address of some earlier call.
            let call = sample.caller.as_ref().filter(|call| {
                self.symbols(&call.file).called_at(call.offset).is_none_or(|callee| *callee == *site.function)
            });
            let caller = call.map(|call| self.site(call, program, as_built));
            let caller = caller.filter(|caller| caller.function != site.function);
            Hit { site, caller, seconds: f64::from(sample.count) * period }
        };
        samples.iter().map(hit).collect()
    }

    fn site(&mut self, spot: &Spot, program: &Path, as_built: &Arc<Path>) -> SampledSite {
        let is_program = *spot.file == *program;
        let home =
            &if is_program { as_built } else { self.originals.get(&spot.file).unwrap_or(&spot.file) }.clone();
        let (symbols, home_symbols) = (self.symbols(&spot.file), self.symbols(home));
        let Some((index, inside)) = symbols.locate(spot.offset) else {
            return SampledSite { function: unnamed(&spot.file, is_program), place: None, moved: false };
        };
        let part = &symbols.parts[index];
        let start = home_symbols.twin(&symbols, index).map(|part| part.addresses.start);
        SampledSite {
            function: part.function.clone().unwrap_or_else(|| unnamed(&spot.file, is_program)),
            place: start.map(|start| (home.clone(), start + inside)),
            moved: start.is_some_and(|start| start.abs_diff(part.addresses.start) % LINE_BYTES as u64 != 0),
        }
    }

    pub fn add_layout(&mut self, library: &Path, as_built: &Path) {
        self.originals.insert(library.into(), as_built.into());
    }

    /// Drops what is known of a file that is about to be replaced.
    pub fn forget(&mut self, path: &Path) {
        self.files.remove(path);
        self.originals.remove(path);
    }

    fn symbols(&mut self, path: &Arc<Path>) -> Rc<FunctionMap> {
        // The vDSO, generated code and deleted files have no symbols to read.
        self.files
            .entry(path.clone())
            .or_insert_with(|| FunctionMap::read(path).unwrap_or_default().into())
            .clone()
    }
}

/// Stands for all of a file's code that has no symbol.
pub fn unnamed(file: &Path, is_program: bool) -> Arc<str> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    format!("[{}]", if is_program { "program" } else { name.trim_matches(['[', ']']) }).into()
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn a_return_address_counts_only_for_the_function_that_was_called() {
        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (folder.path().join("calls.c"), folder.path().join("calls"));
        std::fs::write(&source, "void called() {} void other() {} int main() { called(); }").unwrap();
        assert!(
            std::process::Command::new("cc").arg(&source).arg("-o").arg(&program).status().unwrap().success()
        );
        let (symbols, file) = (FunctionMap::read(&program).unwrap(), Arc::<Path>::from(&*program));
        let first = |wanted: &dyn Fn(u64) -> bool| Spot {
            file: file.clone(),
            offset: (0..program.metadata().unwrap().len()).find(|&offset| wanted(offset)).unwrap(),
        };
        let call = first(&|offset| symbols.called_at(offset) == Some("called"));
        let samples = ["called", "other"].map(|name| {
            let is_named = |(index, _): (usize, u64)| symbols.parts[index].function.as_deref() == Some(name);
            let spot = first(&|offset| symbols.locate(offset).is_some_and(is_named));
            Sample { spot, caller: Some(call.clone()), count: 1 }
        });
        let hits = Namer::default().hits(&samples, 1.0, &program, &file);
        let callers: Vec<_> =
            hits.iter().map(|hit| hit.caller.as_ref().map(|site| &*site.function)).collect();
        assert_eq!(callers, [Some("main"), None]);
    }
}
