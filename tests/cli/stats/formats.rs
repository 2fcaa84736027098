//! Each format says what the JSON does.

use super::*;
use crate::reports::browser::Browser;
use crate::support::{have, refusal, stdout};

#[test]
fn callgrind_annotate_reads_the_same_totals() {
    if !have(&["callgrind_annotate"]) {
        return;
    }
    let folder = Folder::new();
    let counts = count(&folder.build("matrix", "cc -O2 -DREAL=double", &source("matrix.c")), &["20"]);
    let profile = folder.path("callgrind.out");
    stats(&counts).args(["--format", "callgrind", "-o"]).arg(&profile).assert().success();
    // Without the stated totals, callgrind_annotate adds up the lines.
    let text = std::fs::read_to_string(&profile).unwrap();
    let unstated: String = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("summary:") && !line.starts_with("totals:"))
        .collect();
    let report = stats_json(&counts);
    for profile in [profile, folder.write("unstated.out", &unstated)] {
        let annotated = tool("callgrind_annotate --show-percs=no --auto=no", [profile]).replace(',', "");
        for (marker, row) in
            [("PROGRAM TOTALS", &report["totals"]), ("matrix.c:product", function(&report, "product"))]
        {
            let line = annotated.lines().find(|line| line.contains(marker)).unwrap();
            let expected = ["instructions", "loads", "stores", "branches", "branches_taken", "flops"]
                .map(|name| row[name].to_string());
            assert_eq!(line.split_whitespace().take(6).collect::<Vec<_>>(), expected, "{marker}");
        }
    }
}

#[test]
fn csv_has_every_level_and_keeps_names_as_text() {
    let folder = Folder::new();
    let counts = count(&folder.build("=known", "cc -nostdlib -static", &source("known.s")), &[]);
    let text = stdout(stats(&counts).args(["--format", "csv"]));
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect();
    let first =
        |level: &str, column: &str| rows.iter().find(|row| row["level"] == level).unwrap()[column].as_str();
    assert_eq!(first("total", "instructions"), "7594");
    assert_eq!(first("object", "object"), "'=known");
    assert_eq!(first("function", "loads_by_width"), "1=1000 8=10 16=250");
    assert_eq!(first("loop", "average_trips"), "100");
    assert_eq!(first("line", "instructions"), "1000");
}

#[test]
fn annotation_has_source_and_disassembly_with_counts() {
    let folder = Folder::new();
    let counts = folder.known();
    let text = stdout(stats(&counts).args(["--annotate", "work"]));
    let counts_of = |code: &str| -> Vec<&str> {
        text.lines()
            .filter(|line| line.contains(code))
            .filter_map(|line| line.split_whitespace().next())
            .collect()
    };
    assert_eq!(counts_of("addpd (%rsi)"), ["250", "250"], "{text}");
    assert!(text.contains("taken 750 (75.0%)") && text.contains("an estimate for skylake"), "{text}");
    assert!(refusal(stats(&counts).args(["--annotate", "wrok"])).contains("the nearest name is `work`"));
}

#[test]
fn the_page_opens_on_the_answer_and_names_stay_text() {
    let folder = Folder::new();
    let counts = count(&folder.build("<b>known", "cc -nostdlib -static", &source("known.s")), &[]);
    let page = folder.path("stats.html");
    for (runs, answer) in [(vec![], "7,594 instructions"), (vec![&counts], "1.00× the instructions")] {
        stats(&counts).args(runs).args(["--format", "html", "-o"]).arg(&page).assert().success();
        let Some(mut browser) = Browser::open(&page) else { return };
        assert!(browser.texts("h1")[0].contains(answer));
        assert!(browser.texts("td").iter().any(|cell| cell.ends_with("(<b>known)")));
        assert_eq!(browser.eval("document.querySelectorAll('b').length"), 0);
    }
}
