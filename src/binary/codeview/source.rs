//! Answers questions about addresses. Each module's tables are read on first use.

use std::sync::OnceLock;

use anyhow::Context;

use super::tables::Tables;
use super::{CodeView, Procedure};
use crate::binary::debug::{Checksum, Frame, Problems, Source};
use crate::binary::{last_from, text};

pub struct CodeViewSource<'r, 'a> {
    whole: &'r CodeView<'a>,
    tables: Vec<OnceLock<Tables>>,
    problems: Problems,
}

impl<'r, 'a> CodeViewSource<'r, 'a> {
    pub fn new(whole: &'r CodeView<'a>) -> Self {
        let tables = whole.modules.iter().map(|_| OnceLock::new()).collect();
        CodeViewSource { whole, tables, problems: Problems::default() }
    }

    fn tables_at(&self, address: u64) -> Option<(&Procedure<'a>, &Tables)> {
        let procedure = last_from(&self.whole.procedures, address, |procedure| procedure.address)?;
        let read = || Tables::read(self.whole, procedure.module).context("a line table is corrupt");
        Some((procedure, self.tables[procedure.module].get_or_init(|| self.problems.or_note(read()))))
    }
}

impl Source for CodeViewSource<'_, '_> {
    fn frames(&self, address: u64, outermost: Option<&str>) -> Vec<Frame> {
        let Some((procedure, tables)) = self.tables_at(address) else { return Vec::new() };
        let mut frames: Vec<Frame> = tables.frames(address).cloned().collect();
        if let Some(first) = frames.first_mut() {
            first.function = outermost.map_or_else(|| text(procedure.name).into(), Into::into);
        }
        frames.reverse();
        frames
    }

    /// CodeView says nothing of functions that are only declared.
    fn never_returns(&self, _: u64, _: &str) -> bool {
        false
    }

    fn checksum(&self, address: u64, file: &str) -> Option<Checksum> {
        self.tables_at(address)?.1.checksums.get(file).copied()
    }

    fn problems(&self) -> Vec<String> {
        self.problems.list()
    }

    fn producers(&self) -> Vec<(String, u64)> {
        let mut code_bytes = vec![0; self.tables.len()];
        self.whole.procedures.iter().for_each(|each| code_bytes[each.module] += u64::from(each.size));
        let modules = self.whole.modules.iter().zip(code_bytes).filter(|(_, bytes)| *bytes > 0);
        modules.filter_map(|(module, bytes)| Some((module.producer()?, bytes))).collect()
    }
}
