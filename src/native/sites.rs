//! Where in the source each instruction of a function comes from.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::outline::Point;
use super::sources::Outlines;
use crate::binary::Frame;
use crate::loops::source;

pub type SiteId = u32;

/// A column of the source, reached through particular inlined calls.
pub struct Site {
    pub frame: Frame,
    /// The inlined call that leads here.
    pub caller: Option<SiteId>,
    /// A loop in a library belongs to its caller.
    pub in_library: bool,
    /// The keyword of the innermost source loop around it, here or in a caller. For a keyword,
    /// that is the next loop out.
    pub source_loop: Option<SiteId>,
    /// Whether the source file was read, so that `source_loop` is to be believed.
    pub outlined: bool,
    /// For the keyword of a source loop, the extent of its header.
    pub header: Option<RangeInclusive<Point>>,
}

pub struct Sites<'a> {
    sites: Vec<Site>,
    numbers: FxHashMap<(Option<SiteId>, Frame, bool), SiteId>,
    /// The latest stack, outermost first: neighbouring instructions share most of it.
    latest: Vec<SiteId>,
    outlines: &'a Outlines,
}

impl std::ops::Index<SiteId> for Sites<'_> {
    type Output = Site;
    fn index(&self, id: SiteId) -> &Site {
        &self.sites[id as usize]
    }
}

impl<'a> Sites<'a> {
    pub fn new(outlines: &'a Outlines) -> Sites<'a> {
        let (sites, numbers, latest) = Default::default();
        Sites { sites, numbers, latest, outlines }
    }

    /// The site of an inline stack, which is innermost first.
    pub fn add(&mut self, frames: &[Frame]) -> Option<SiteId> {
        let mut site = None;
        for (depth, frame) in frames.iter().rev().enumerate() {
            if self.latest.get(depth).is_none_or(|&known| self[known].frame != *frame) {
                self.latest.truncate(depth);
                let new = self.intern(site, frame.clone(), None);
                self.latest.push(new);
            }
            site = Some(self.latest[depth]);
        }
        site
    }

    /// A site for a whole line of the function that `site` is in.
    pub fn line_of(&mut self, site: SiteId) -> SiteId {
        self.intern(self[site].caller, Frame { column: 0, ..self[site].frame.clone() }, None)
    }

    /// The site, then the calls that lead to it.
    pub fn stack(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        std::iter::successors(Some(site), |&site| self[site].caller)
    }

    /// The source loops around a site, innermost first.
    pub fn source_loops(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        std::iter::successors(self[site].source_loop, |&keyword| self[keyword].source_loop)
    }

    /// `site` as seen from the function that `other` is in: itself, or the call that leads to it.
    pub fn beside(&self, site: SiteId, other: SiteId) -> Option<SiteId> {
        let same_function = |&site: &SiteId| {
            self[site].caller == self[other].caller && self[site].frame.function == self[other].frame.function
        };
        self.stack(site).find(same_function)
    }

    /// The line of `site` in the function and file of `other`.
    pub fn line_beside(&self, site: SiteId, other: SiteId) -> Option<u32> {
        let frame = &self[self.beside(site, other)?].frame;
        (frame.line != 0 && frame.file == self[other].frame.file).then_some(frame.line)
    }

    /// Whether `site` is in the header of the source loop that `keyword` starts.
    pub fn in_header(&self, site: SiteId, keyword: SiteId) -> bool {
        let point = self.beside(site, keyword).map(|site| (self[site].frame.line, self[site].frame.column));
        point.zip(self[keyword].header.as_ref()).is_some_and(|((line, column), header)| {
            header.contains(&(line, column)) || column == 0 && line == header.start().0
        })
    }

    /// Whether all the code in the body of the source loop that `keyword` starts is on `site`'s line.
    pub fn is_whole_body(&self, site: SiteId, keyword: SiteId) -> bool {
        let in_body = |&other: &SiteId| {
            self.source_loops(other).any(|around| around == keyword) && !self.in_header(other, keyword)
        };
        let mut lines =
            (0..self.sites.len() as SiteId).filter(in_body).map(|at| self.line_beside(at, keyword));
        lines.all(|line| line.is_none() || line == self.line_beside(site, keyword))
    }

    /// `statement` is given for the keyword of a source loop.
    fn intern(&mut self, caller: Option<SiteId>, frame: Frame, statement: Option<usize>) -> SiteId {
        let key = (caller, frame, statement.is_some());
        if let Some(&known) = self.numbers.get(&key) {
            return known;
        }
        let frame = key.1.clone();
        let in_library = source::is_library(&frame.file);
        let outline = self.outlines.get(&(frame.file.clone(), frame.function.clone()));
        let around = outline.and_then(|outline| {
            let at = match statement {
                Some(at) => outline.loops[at].parent,
                None => outline.innermost((frame.line, frame.column)),
            }?;
            let (line, column) = *outline.loops[at].header.start();
            Some(self.intern(caller, Frame { line, column, ..frame.clone() }, Some(at)))
        });
        self.sites.push(Site {
            source_loop: around.or_else(|| self[caller?].source_loop),
            header: statement.zip(outline).map(|(at, outline)| outline.loops[at].header.clone()),
            outlined: outline.is_some(),
            frame,
            caller,
            in_library,
        });
        let id = self.sites.len() as SiteId - 1;
        self.numbers.insert(key, id);
        id
    }
}
