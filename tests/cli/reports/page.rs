//! The comparison's page, in a real browser.

use serde_json::json;

use super::browser::Browser;
use crate::support::{Folder, project, stdout};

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
    assert_eq!(page.texts(".detail li"), ["dependency bound rose from 4 to 9"]);
    assert!(page.texts(".source mark")[0].contains("for (int i = 1; i < n; i++)"));
    let marked = ["* Loop Carried Dependency Bound(^) : 4", "* Loop Carried Dependency Bound(^) : 9"];
    assert_eq!(page.texts(".columns mark"), marked);
    let widths = page.eval(
        "[...document.querySelectorAll('.bar.binds')].map((bar) => Math.round(parseFloat(bar.style.width)))",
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
    ["Tab", "s", "Tab", "d"].iter().for_each(|key| page.press(key));
    assert_eq!(page.texts(FUNCTIONS), ["limit", "smooth", "scale"]);
    ["Tab", "Tab", "Enter"].iter().for_each(|key| page.press(key));
    assert_eq!(page.texts(FUNCTIONS), ["limit", "scale", "smooth"]);
    ["Tab"; 6].iter().chain(&["Enter"]).for_each(|key| page.press(key));
    assert_eq!(page.texts(".detail li"), ["disqualified: Loop contains a call"]);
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
    assert!(!html.contains("<img") && !html.contains("<b>") && html.contains(r"\u003c/script>"));

    folder.write("page.html", html);
    let Some(mut page) = Browser::open(&folder.path("page.html")) else { return };
    assert_eq!(page.texts("output"), ["100 of 501 shown"]);
    page.click(".more");
    assert_eq!(page.texts(FUNCTIONS).len(), 300);
    page.visit(&format!("file://{}#loop--b--c-1-0", folder.path("page.html").display()));
    assert_eq!(page.texts(".detail h3")[0], name);
    assert!(page.texts(".source mark")[0].ends_with("// </script><!-- <img src=x>"));
    assert_eq!(page.eval("document.images.length"), 0);
}
