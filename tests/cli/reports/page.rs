//! The comparison's page, in a real browser.

use serde_json::json;

use super::browser::Browser;
use crate::support::{Folder, have, project, stdout};

const FUNCTIONS: &str = "tr[id] td:nth-child(2)";

fn example() -> Option<(Browser, Folder)> {
    let folder = Folder::new();
    stdout(folder.run("--format html -o page.html").arg(project("examples/ti")));
    Some((Browser::open(&folder.path("page.html"))?, folder))
}

#[test]
fn the_page_works_by_mouse() {
    let Some((mut page, _folder)) = example() else { return };
    assert!(page.texts("h1")[0].starts_with("3 of 6 loops got slower"));
    assert_eq!(page.eval("performance.getEntriesByType('resource').length"), 0);

    page.click("th:nth-child(6) button");
    assert_eq!(page.texts(FUNCTIONS), ["limit", "smooth", "scale", "clear", "dot", "scale"]);
    page.click("th:nth-child(6) button");
    assert_eq!(page.texts(FUNCTIONS), ["dot", "clear", "scale", "smooth", "limit", "scale"]);

    page.click("svg a[href='#loop-filter-c-13-0'] circle");
    assert_eq!(page.texts(".detail .bullet"), ["dependency bound rose from 4 to 9"]);
    assert!(page.texts(".annotated h4")[0].contains("for (int i = 1; i < n; i++)"));
    let marked = ["Loop Carried Dependency Bound(^) : 4", "Loop Carried Dependency Bound(^) : 9"];
    assert_eq!(page.texts(".annotated mark"), marked);
    let widths = page.eval(
        "[...document.querySelectorAll('.bars > :nth-child(2) .bar')].map((bar) => Math.round(parseFloat(bar.style.width)))",
    );
    assert_eq!(widths, json!([44, 100]));
    page.click("#loop-filter-c-13-0 td:nth-child(2)");
    assert!(page.texts(".detail").is_empty());

    let mut background = |scheme: &str| {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        page.eval("getComputedStyle(document.body).backgroundColor")
    };
    assert_ne!(background("light"), background("dark"));
}

#[test]
fn the_page_works_by_keyboard() {
    let Some((mut page, _folder)) = example() else { return };
    ["Tab", "Tab", "s", "Tab", "d"].iter().for_each(|key| page.press(key));
    assert_eq!(page.texts(FUNCTIONS), ["limit", "smooth", "scale"]);
    ["Tab", "Tab", "Enter"].iter().for_each(|key| page.press(key));
    assert_eq!(page.texts(FUNCTIONS), ["limit", "scale", "smooth"]);
    ["Tab"; 6].iter().chain(&["Enter"]).for_each(|key| page.press(key));
    assert_eq!(page.texts(".detail .bullet"), ["disqualified: Loop contains a call"]);
    assert_eq!(page.eval("location.hash"), "#loop-filter-c-19-0");
    page.press("Escape");
    assert!(page.texts(".detail").is_empty());
    page.press(" ");
    assert_eq!(page.texts(".detail").len(), 1);
}

#[test]
fn a_link_reaches_any_row_and_names_stay_text() {
    let name = "</script><img/src=x/onerror=alert(1)>\"&amp;";
    let loops = |ii: u32| {
        let plain = (1..=500).map(move |line| format!("f{line} x.c:{line} {ii}"));
        plain.chain([format!("{name} <b>.c:1 1")]).collect::<Vec<_>>()
    };
    let folder = Folder::with_builds(&loops(1), &loops(2));
    folder.write("<b>.c", "for (;;) {} // </script><!-- <img src=x>");
    let html = stdout(&mut folder.run("old new --format html"));
    assert!(!html.contains("<img") && !html.contains("<b>"));

    folder.write("page.html", html);
    let Some(mut page) = Browser::open(&folder.path("page.html")) else { return };
    assert_eq!(page.texts("output"), ["100 of 501 shown, most important first"]);
    page.click(".more");
    assert_eq!(page.texts(FUNCTIONS).len(), 300);
    assert_eq!(page.eval("document.activeElement.closest('tr').sectionRowIndex"), 100);
    page.visit(&format!("file://{}#loop--b--c-1-0", folder.path("page.html").display()));
    assert_eq!(page.texts(".detail h3")[0], name);
    assert!(page.texts(".annotated h4")[0].ends_with("// </script><!-- <img src=x>"));
    assert_eq!(page.eval("document.images.length"), 0);
}

#[test]
fn back_closes_a_loop_and_keeps_the_filter_and_the_order() {
    let Some((mut page, _folder)) = example() else { return };
    ["Tab", "Tab", "s", "c"].iter().for_each(|key| page.press(key));
    page.click("th:nth-child(6) button");
    let listed = page.texts(FUNCTIONS);
    page.click("tr[id] td:nth-child(2)");
    assert_eq!(page.texts(".detail").len(), 1);
    page.go(-1);
    assert_eq!((page.texts(FUNCTIONS), page.texts(".detail").len()), (listed.clone(), 0));
    page.go(1);
    assert_eq!((page.texts(FUNCTIONS), page.texts(".detail").len()), (listed, 1));
}

#[test]
fn the_plot_follows_the_filter_and_a_link_to_nothing_says_so() {
    let folder =
        Folder::with_builds(&["mix x.c:1 1", "mix_all x.c:9 3"], &["mix x.c:1 2", "mix_all x.c:9 7"]);
    let more = |ii: u32| crate::listings::synthetic::listing("7.4.24", &[format!("other y.c:1 {ii}")]);
    folder.write("old/y.asm", more(9));
    folder.write("new/y.asm", more(9));
    stdout(&mut folder.run("old new --format html -o page.html"));
    let Some(mut page) = Browser::open(&folder.path("page.html")) else { return };
    let mut filter = |text: &str| {
        page.eval(&format!("{{ const box = document.querySelector('input'); box.value = {}; box.dispatchEvent(new Event('input')) }}", json!(text)));
        (page.texts(FUNCTIONS), page.texts("svg a:not([hidden])").len())
    };
    assert_eq!(filter("mix"), (vec!["mix_all".into(), "mix".into()], 2));
    assert_eq!(filter("\"mix\""), (vec!["mix".into()], 1));

    page.visit(&format!("file://{}#loop-gone", folder.path("page.html").display()));
    assert_eq!(page.texts(".warning"), ["This report has no loop #loop-gone."]);
    page.visit(&format!("file://{}#loop-x-c-1-0", folder.path("page.html").display()));
    page.press("Escape");
    assert!(page.texts(".detail").is_empty());
}

#[test]
fn copies_unfold_and_code_fits_a_narrow_window_even_against_a_baseline() {
    if !have(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    let callers: String =
        (0..5).map(|at| format!("int f{at}(int *a, int n) {{ return sum(a, n) + {at}; }}\n")).collect();
    let sum = "static inline int sum(int *a, int n) {\n int s = 0;\n for (int i = 0; i < n; i++)\n s += a[i];\n return s;\n}\n";
    folder.write("x.c", format!("{sum}{callers}"));
    folder.shell("gcc-12 -g -O3 -c x.c -o old.o; gcc-12 -g -O1 -c x.c -o new.o");
    stdout(&mut folder.run("loops old.o --cpu znver4 --format baseline -o old.json"));
    for (old, sides) in [("old.o", 2), ("old.json", 1)] {
        stdout(&mut folder.run(&format!("{old} new.o --cpu znver4 --format html -o page.html")));
        let Some(mut page) = Browser::open(&folder.path("page.html")) else { return };
        assert_eq!(page.texts(FUNCTIONS).len(), 1);
        page.click(".copies");
        assert_eq!(page.texts(FUNCTIONS).len(), 5);

        page.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
        page.click("tr[id] a");
        assert!(page.texts(".annotated h4").iter().any(|line| line.ends_with("s += a[i];")));
        let with_code = [".old", ".new"].map(|side| page.texts(side).len());
        assert_eq!(with_code.iter().filter(|&&count| count > 0).count(), sides);
        let widest = "Math.max(...[...document.querySelectorAll('td, .annotated > *')].map((each) => each.getBoundingClientRect().right))";
        assert!(page.eval(widest).as_f64() <= Some(390.0));
    }
}
