//! The statistics of one run.

use std::collections::HashMap;
use std::path::Path;

use super::paths::{function_route, hot_paths, path_route, path_trips};
use super::tallies::{self, MOST_POINTS, TOP_ROWS, WIDEST_NAME, cycles, share};
use crate::loops::Role;
use crate::loops::source::short_names;
use crate::profile::{Heading, LoopRow, Position, Summary, Tally};
use crate::report::document::{
    Axis, Cell, Column, Document, Extent, Ids, Item, Plot, Point, Table, TableRow,
};
use crate::report::format::{self, grouped, short_name};
use crate::report::source::SourceFiles;

const PATHS_SHOWN: usize = 5;
const LOOPS_WITH_PATHS: usize = 5;
const LINES_OF_A_LOOP: usize = 12;
const WIDEST_SOURCE: usize = 70;

pub fn summary(summary: &Summary, extent: Extent) -> Document {
    let heading = &summary.heading;
    let mut document = Document::new(format!("cyclediff stats: {}", heading.counts_file), extent);
    document.headline(headline(summary)).line(tallies::title(heading)).line(tallies::basis(heading));
    document.warnings(heading.notes.iter().map(|note| format!("Note: {note}")));
    tallies::totals(document.section().plots(|| vec![plot(summary)]), &summary.totals);
    processes(&mut document, heading);

    let mut tables = Tables::of(summary);
    let functions = summary.functions.iter();
    let functions = functions.map(|row| tables.row(&row.tally, [tallies::function(&row.name, &row.object)]));
    document.ranking(("Functions", TOP_ROWS), tables.columns([Column::names("Function")]), functions);
    tables.loops(&mut document);
    tables.paths(&mut document);
    tables.lines(&mut document);
    let objects = summary.objects.iter().map(|row| tables.row(&row.tally, [Cell::text(&row.path)]));
    document.ranking(("Objects", TOP_ROWS), tables.columns([Column::names("Object")]), objects);
    document
}

fn headline(summary: &Summary) -> String {
    let all = summary.totals.instructions();
    let busiest = summary.functions.first().map_or(String::new(), |function| {
        format!(
            "; {} ran {} of them",
            short_name(&function.name, 60),
            share(function.tally.instructions(), all).text
        )
    });
    format!(
        "{} instructions, in an estimated {} cycles{busiest}.",
        grouped(all),
        cycles(summary.totals.cycles).text
    )
}

fn processes(document: &mut Document, heading: &Heading) {
    if heading.processes.len() == 1 {
        return;
    }
    let rows = heading.processes.iter().map(|process| {
        let [pid, threads] = [process.pid, process.threads].map(|number| Cell::text(number.to_string()));
        vec![
            pid,
            threads,
            Cell::text(&process.ending),
            Cell::short(&shell_words::join(&process.command), WIDEST_NAME),
        ]
    });
    let columns = [
        Column::figures("Process"),
        Column::figures("Threads"),
        Column::words("Ending"),
        Column::names("Command"),
    ];
    document.ranking(("Processes", TOP_ROWS), columns, rows).line("All are summed; --process chooses one.");
}

struct Tables<'a> {
    summary: &'a Summary,
    /// Just enough of each source path to tell it from the others.
    short_files: HashMap<&'a str, &'a str>,
    sources: SourceFiles,
}

impl<'a> Tables<'a> {
    fn of(summary: &'a Summary) -> Self {
        let of_loops = summary.loops.iter().filter_map(|row| row.file.as_deref());
        let short_files = short_names(summary.lines.iter().map(|row| &*row.file).chain(of_loops));
        Tables { summary, short_files, sources: SourceFiles::default() }
    }

    fn line(&self, file: &str, line: u32) -> String {
        format!("{}:{line}", self.short_files.get(file).unwrap_or(&file))
    }

    fn place(&self, row: &LoopRow) -> String {
        match (&row.file, row.line) {
            (Some(file), Some(line)) => self.line(file, line),
            _ => format!("{}+{:#x}", row.object, row.address),
        }
    }

    fn source(&mut self, file: &str, line: u32) -> Cell {
        let text = self.sources.lines(Path::new(file)).get((line as usize).wrapping_sub(1));
        Cell::short(text.map_or("", |text| text.trim()), WIDEST_SOURCE)
    }

    fn columns<const N: usize>(&self, rest: [Column; N]) -> Vec<Column> {
        let statistics = tallies::columns(&self.summary.heading).into_iter().map(|column| column.0);
        let titles = ["Instructions", "Share"].into_iter().chain(statistics).chain(["Est. cycles"]);
        titles.map(Column::figures).chain(rest).collect()
    }

    /// The cells under `columns`.
    fn row<const N: usize>(&self, tally: &Tally, rest: [Cell; N]) -> Vec<Cell> {
        let statistics = tallies::columns(&self.summary.heading).into_iter();
        let counts = statistics.map(|column| Cell::count(tally.get(column.1)));
        self.instructions(tally.instructions())
            .into_iter()
            .chain(counts)
            .chain([cycles(tally.cycles)])
            .chain(rest)
            .collect()
    }

    /// A count of instructions, and its share of the run.
    fn instructions(&self, count: u64) -> [Cell; 2] {
        [Cell::count(count), share(count, self.summary.totals.instructions())]
    }

    fn loops(&mut self, document: &mut Document) {
        let summary = self.summary;
        let events = tallies::simulated_columns(&summary.heading);
        let figures =
            ["Instructions", "Share", "Est. cycles", "Flops", "Entries", "Trips", "Average", "Unroll"];
        let figures = figures.into_iter().chain(events.iter().map(|column| column.0)).map(Column::figures);
        let columns: Vec<_> = figures
            .chain([Column::words("Role"), Column::names("Loop"), Column::names("Function")])
            .collect();
        let (mut ids, opens) = (Ids::default(), document.is_page());
        let rows = summary.loops.iter().map(|row| {
            let mut cells = self.instructions(row.tally.instructions()).to_vec();
            cells.push(cycles(row.tally.cycles));
            cells.extend([row.tally.get("flops"), row.entries, row.trips].map(Cell::count));
            cells.push(Cell::optional(row.average_trips, average));
            cells.push(Cell::optional(row.unroll.map(f64::from), format::number));
            cells.extend(events.iter().map(|column| Cell::count(row.tally.get(column.1))));
            cells.extend([
                Cell::text(role(row)),
                Cell::text(self.place(row)),
                Cell::function(&row.function, WIDEST_NAME),
            ]);
            let details = if opens { self.details(row) } else { Vec::new() };
            TableRow { id: Some(ids.of(&format!("loop-{}", self.place(row)))), details, ..cells.into() }
        });
        document.ranking(("Loops", TOP_ROWS), columns, rows);
    }

    /// A loop's hottest lines and paths, and all its statistics.
    fn details(&mut self, row: &LoopRow) -> Vec<Item> {
        let mut details = Document::default();
        let lines = row.lines.iter().take(LINES_OF_A_LOOP).map(|((file, line), count)| {
            let [place, source] = [Cell::text(self.line(file, *line)), self.source(file, *line)];
            vec![place, Cell::count(*count), share(*count, row.tally.instructions()), source]
        });
        if !row.lines.is_empty() {
            let columns = [
                Column::names("Line"),
                Column::figures("Instructions"),
                Column::figures("Of the loop"),
                Column::words("Source"),
            ];
            details.titled("Hottest lines").table(Table::fixed(columns, lines));
        }
        let paths = row
            .paths
            .iter()
            .take(PATHS_SHOWN)
            .map(|path| vec![path_trips(path), Cell::text(path_route(path))]);
        details
            .titled("Hottest paths")
            .table(Table::fixed([Column::figures("Trips"), Column::words("Blocks")], paths));
        tallies::totals(details.titled("Without its inner loops"), &row.tally);
        details.items
    }

    fn paths(&self, document: &mut Document) {
        let [loops, branching, paths] =
            [TOP_ROWS, LOOPS_WITH_PATHS, PATHS_SHOWN].map(|top| document.extent.rows(top));
        let chosen = self.summary.loops.iter().take(loops).filter(|row| row.paths.len() > 1).take(branching);
        let rows = chosen.flat_map(|row| {
            row.paths
                .iter()
                .take(paths)
                .map(|path| vec![Cell::text(self.place(row)), path_trips(path), Cell::text(path_route(path))])
        });
        let columns = [Column::names("Loop"), Column::figures("Trips"), Column::words("Hottest paths")];
        document.ranking(("Paths round loops", usize::MAX), columns, rows.collect::<Vec<_>>().into_iter());

        let rows = hot_paths(self.summary).into_iter().map(|(function, path)| {
            let rest = [
                path_trips(&path.row),
                Cell::function(function, WIDEST_NAME),
                Cell::text(function_route(path)),
            ];
            [&self.instructions(path.instructions)[..], &rest].concat()
        });
        let figures = ["Instructions", "Share", "Count"].map(Column::figures);
        let columns = [&figures[..], &[Column::names("Function"), Column::words("Path")]].concat();
        document.ranking(("Paths through functions", TOP_ROWS), columns, rows);
    }

    fn lines(&mut self, document: &mut Document) {
        let summary = self.summary;
        // An inlined line is in several functions, and goes by the one that ran it most.
        let mut owners: HashMap<&Position, (u64, &str)> = HashMap::new();
        for function in &summary.functions {
            for (position, tally) in &function.lines {
                let owner = owners.entry(position).or_default();
                *owner = (tally.instructions(), &*function.name).max(*owner);
            }
        }
        let columns =
            self.columns([Column::names("Line"), Column::names("Function"), Column::words("Source")]);
        let rows = summary.lines.iter().map(|row| {
            let owner = owners.get(&(row.file.clone(), row.line)).map_or("", |owner| owner.1);
            let source = self.source(&row.file, row.line);
            self.row(
                &row.tally,
                [Cell::text(self.line(&row.file, row.line)), Cell::function(owner, 30), source],
            )
        });
        document.ranking(("Source lines", TOP_ROWS), columns, rows);
        let all = summary.totals.instructions();
        let missing =
            summary.lines.iter().fold(all, |rest, row| rest.saturating_sub(row.tally.instructions()));
        if missing > all / 1000 {
            let missing = share(missing, all).text;
            document.section().line(format!(
                "{missing} of the instructions have no source line: their code lacks debug information (-g)."
            ));
        }
    }
}

/// The role, and how much of the source loop's work was done in it.
fn role(row: &LoopRow) -> String {
    let share = row.share_of_iterations.or(row.share_of_instructions).filter(|&share| share < 1.0);
    match (row.role.map(Role::word), share) {
        (Some(role), Some(share)) => format!("{role} {}", format::percent(share)),
        (role, _) => role.unwrap_or("-").into(),
    }
}

fn average(trips: f64) -> String {
    if trips < 100.0 { format!("{trips:.1}") } else { grouped(trips.round() as u64) }
}

fn plot(summary: &Summary) -> Plot {
    let called = summary.functions.iter().filter(|row| row.tally.get("calls") > 0 && row.tally.cycles > 0.0);
    let points = called.take(MOST_POINTS).map(|row| Point {
        x: row.tally.get("calls") as f64,
        y: row.tally.cycles / row.tally.get("calls") as f64,
        weight: Some(row.tally.cycles),
        tooltip: format!("{}: {} cycles", short_name(&row.name, 60), cycles(row.tally.cycles).text),
        ..Point::default()
    });
    Plot {
        x: Axis::logarithmic("calls"),
        y: Axis::logarithmic("estimated cycles a call"),
        points: points.collect(),
        caption: "Each point is a function, without what it calls. Area shows its cycles in the run.".into(),
        ..Plot::default()
    }
}
