//! Source loops of which a function holds the code but no machine loop.

use std::collections::BTreeMap;

use super::analysis::Analysis;
use super::family::Place;
use super::sites::SiteId;
use crate::isa::Flow;
use crate::loops::Flattened;

/// The routines that compilers call in place of a loop that they recognise.
const IDIOMS: [&str; 8] = ["memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen", "wcslen"];

pub fn find(analysis: &Analysis, places: &[Place]) -> Vec<Flattened> {
    let sites = &analysis.sites;
    let mut looping: Vec<SiteId> = places.iter().filter_map(|place| Some(place.name?.site)).collect();
    looping.sort_unstable();
    let is_flat = |keyword: &SiteId| looping.binary_search(keyword).is_err();
    let mut found: BTreeMap<(&str, u32), Option<&str>> = BTreeMap::new();
    let position = |site: SiteId| (&*sites[site].frame.file, sites[site].frame.line);
    for (instruction, site) in analysis.graph.instructions.iter().zip(&analysis.site_of) {
        let Some(site) = *site else { continue };
        for keyword in sites.source_loops(site).filter(is_flat) {
            found.entry(position(keyword)).or_default();
        }
        let callee = match instruction.flow {
            // A loop that ends its function becomes a tail call.
            Flow::Jump(to) if analysis.graph.instruction_at(to).is_none() => {
                analysis.reader.object.name_at(to)
            }
            _ => analysis.reader.callee(instruction),
        };
        if let Some(routine) = callee.filter(|callee| IDIOMS.contains(callee))
            && let Some(call) = sites.stack(site).find(|&site| !sites[site].in_library)
        {
            // Without the source, and for an iterator chain, the call's own line is all there is.
            let keyword = sites[call].source_loop.filter(is_flat);
            found.insert(position(keyword.unwrap_or(call)), Some(routine));
        }
    }
    let flattened = found.into_iter().map(|((file, line), call)| Flattened {
        function: analysis.function.name.clone(),
        file: file.into(),
        line,
        call: call.map(String::from),
    });
    flattened.collect()
}
