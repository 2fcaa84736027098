//! Every reporting command has every format, and every kind of page works in a real browser.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::json;

use super::browser::Browser;
use crate::support::{Folder, have, project, stdout};

/// Some 16 times slower without vectors, which no noise hides.
const PROGRAM: &str = "unsigned char a[8192];
__attribute__((noipa)) unsigned char flip(int n) {
    unsigned char s = 0;
    for (int i = 0; i < n; i++) s ^= a[i];
    return s;
}
int main(int count, char **words) {
    int s = 0;
    for (int i = 0; i < (count > 1 ? 8000 : 10); i++) s += flip(sizeof a);
    return s;
}
";

fn built() -> Option<Folder> {
    let folder = have(&["gcc-12"]).then(Folder::new)?;
    folder.write("x.c", PROGRAM);
    folder.shell("gcc-12 -g -O3 x.c -o old; gcc-12 -g -O3 -fno-tree-vectorize x.c -o new");
    Some(folder)
}

fn report(folder: &Folder, command: &str, format: &str) -> String {
    let mut words = shell_words::split(command).unwrap();
    let own = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(own, format!("--format={format}"));
    stdout(folder.run("").args(words))
}

/// Opens a command's page and its first row, on a phone. Gives the headline.
fn visit(folder: &Folder, browser: &mut Option<Browser>, command: &str) -> Option<String> {
    folder.write("page.html", report(folder, command, "html"));
    let page = folder.path("page.html");
    match browser {
        Some(browser) => browser.visit(&format!("file://{}", page.display())),
        None => *browser = Browser::open(&page),
    }
    let browser = browser.as_mut()?;
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
    );
    if !browser.texts("tr[id] a").is_empty() {
        browser.click("tr[id] a");
        browser.go(-1);
        assert!(browser.texts(".detail").is_empty(), "{command}");
        browser.go(1);
        assert!(browser.texts(".detail")[0].len() > 50, "{command}");
    }
    assert!(browser.eval("document.documentElement.scrollWidth").as_f64() <= Some(390.0), "{command}");
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0, "{command}");
    let [headline] = &browser.texts("h1")[..] else { panic!("{command} has no one headline") };
    assert!(!headline.contains('`'), "{headline}");
    Some(headline.clone())
}

/// Each command comes with words that its answer has in every format.
fn check(folder: &Folder, commands: &[(&str, &str)]) -> Option<Browser> {
    let mut browser = None;
    for (command, words) in commands {
        let data: serde_json::Value = serde_json::from_str(&report(folder, command, "json")).expect(command);
        assert_eq!(data["schema"], 1, "{command}");
        for format in ["text", "markdown"] {
            let said = report(folder, command, format);
            assert!(
                said.contains(words) && said.starts_with("## ") == (format == "markdown"),
                "{command}: {said}"
            );
        }
        if visit(folder, &mut browser, command).is_some() {
            assert!(browser.as_mut()?.texts("main")[0].contains(words), "{command}");
        }
    }
    browser
}

#[test]
fn comparisons_and_lists_have_every_format() {
    let Some(folder) = built() else { return };
    std::os::unix::fs::symlink(project("examples/ti"), folder.path("ti")).unwrap();
    stdout(&mut folder.run("loops old --cpu skylake --format baseline -o saved.json"));
    let commands = [
        ("saved.json new", "vectorization lost"),
        ("saved.json new --loop x.c:4", "a saved build keeps no code"),
        ("old new --cpu skylake,znver3", "On znver3"),
        ("ti", "dependency bound rose"),
        ("ti --loop filter.c:13", "Loop Carried Dependency Bound"),
        ("loops ti/new", "smooth"),
        ("cpu list", "neoverse-v2"),
    ];
    check(&folder, &commands);
}

#[test]
fn statistics_have_every_format_and_a_loop_opens_to_its_hottest_line() {
    let Some(folder) = built() else { return };
    for side in ["old", "new"] {
        stdout(&mut folder.run(&format!("count -o {side}.counts ./{side}")));
    }
    let commands = [
        ("--counts old.counts new.counts --cpu skylake", "whole run"),
        ("stats old.counts new.counts --cpu skylake", "flip changed most"),
        ("stats new.counts --cpu skylake --annotate flip", "81,920"),
        ("stats new.counts --cpu skylake", "flip ran"),
    ];
    let Some(mut page) = check(&folder, &commands) else { return };
    assert!(page.texts("nav a").contains(&"Loops".into()));
    assert!(page.texts(".table:has(tr[id] a) .live > table > thead th").contains(&"Flops".into()));
    assert!(page.texts(".detail td").iter().any(|cell| cell.ends_with("s ^= a[i];")));
}

#[test]
fn experiments_on_passes_have_every_format() {
    let Some(folder) = built().filter(|_| have(&["clang-19", "opt-19"])) else { return };
    let commands = [
        (
            "passes blame --cpu skylake --old 'gcc-12 -O3' --new 'gcc-12 -O3 -fno-tree-vectorize' x.c",
            "-fno-tree-vectorize",
        ),
        ("passes trace --cc clang-19 --passes sroa x.c", "sroa"),
        ("passes ablate --cpu skylake --cc clang-19 --passes sroa,instcombine x.c", "instcombine"),
    ];
    check(&folder, &commands);
}

#[test]
fn the_pages_of_timings_lead_to_the_loop() {
    let Some(folder) = built() else { return };
    let mut browser = None;
    let sides = "old new --threshold 50% --budget 600 -- long";
    let Some(headline) = visit(&folder, &mut browser, &format!("bench {sides}")) else { return };
    assert!(headline.starts_with("slower"), "{headline}");
    let page = browser.as_mut().unwrap();
    if page.texts("main")[0].contains("No times by function") {
        return crate::support::skip("perf_event_open");
    }
    page.click("h1 a");
    assert_eq!(page.texts("tr[aria-current]:focus .name"), ["x.c:4", "flip"]);

    visit(&folder, &mut browser, &format!("why {sides}"));
    let page = browser.as_mut().unwrap();
    assert!(page.texts("h2")[0].starts_with("1. x.c:4 in flip"));
    assert!(page.texts(".annotated h4").iter().any(|line| line.contains("s ^= a[i];")));
    assert!(page.texts(".annotated .old").iter().any(|line| line.contains("pxor")));
}
