//! What the targets in `.fuzz` do with their bytes: read them as users' files are read, and report on the result.
//! Any error is fine. A panic, a hang or great memory is a fault.

use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use tempfile::NamedTempFile;

use crate::cpu::Model;
use crate::isa::{Architecture, Instruction};
use crate::loops::Build;
use crate::profile::{ARCHITECTURE, Run, Summary};
use crate::report::document::Extent;
use crate::report::render::{Medium, render};
use crate::{compare, inputs, native, report};

pub fn listing(bytes: &[u8]) -> Result<()> {
    against(bytes, include_bytes!("../examples/ti/old/filter.asm"))
}

pub fn baseline(bytes: &[u8]) -> Result<()> {
    against(bytes, include_bytes!("../tests/cli/reports/fixtures/x86-64-schema-1.json"))
}

/// With its debug information, in any format.
pub fn object(bytes: &[u8]) -> Result<()> {
    let build = read(bytes)?;
    describe(&build, &build)
}

/// The first byte of the stream is the format's version. Compression would hide the rest from the fuzzer.
pub fn counts(bytes: &[u8]) -> Result<()> {
    static MODEL: LazyLock<Model> =
        LazyLock::new(|| Model::select(Some("znver3"), ARCHITECTURE).expect("it is built in"));
    let (version, body) = bytes.split_first().context("no version")?;
    let mut stream =
        ZlibEncoder::new(format!("cyclediff counts {version}\n").into_bytes(), Compression::none());
    stream.write_all(body)?;
    let run = Run::read(saved(&stream.finish()?)?.path(), None)?;
    let summary = Summary::of(&run, &MODEL, None, None);
    render(&report::stats::summary(&summary, Extent::All), Medium::Text, false);
    report::stats::callgrind(&summary);
    Ok(())
}

pub fn model(bytes: &[u8]) -> Result<()> {
    // A load, a multiplication, a store, a count and the branch back.
    const LOOP: [&[u8]; 5] = [b"\x8b\x07", b"\x0f\xaf\xc8", b"\x89\x0e", b"\xff\xca", b"\x75\xf5"];
    let model = Model::select(saved(bytes)?.path().to_str(), Architecture::X86_64)?;
    let isa = Architecture::X86_64.isa();
    let code = LOOP
        .iter()
        .scan(0, |address, bytes| isa.decode(bytes, *address).inspect(|each| *address = each.end()));
    let code: Vec<Instruction> = code.collect();
    let abi = &crate::isa::x86::SYSTEM_V;
    model.cost(&crate::cpu::Trip { instructions: &Vec::from_iter(&code), forwards: &[], abi, placed: true });
    Ok(())
}

fn against(bytes: &[u8], other: &[u8]) -> Result<()> {
    let (build, other) = (read(bytes)?, read(other)?);
    describe(&other, &build)?;
    describe(&build, &other)
}

fn read(bytes: &[u8]) -> Result<Build> {
    let native = native::Options { bodies: true, functions: true, ..Default::default() };
    inputs::read("input", &[saved(bytes)?.path().into()], &inputs::Options { native, ..Default::default() })
}

fn describe(old: &Build, new: &Build) -> Result<()> {
    let comparison = [compare::compare(old, new, &compare::Options::default())];
    report::compare::loopdiff(&comparison[0]);
    render(&report::compare::overview(&comparison, Extent::Page), Medium::Text, false);
    report::compare::csv(&comparison)?;
    inputs::baseline_text(new.clone()).map(drop)
}

fn saved(bytes: &[u8]) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    file.write_all(bytes)?;
    Ok(file)
}
