//! The page in a real browser, and the Markdown.

use super::*;
use crate::reports::browser::Browser;
use crate::support::stdout;

const NAME: &str = "<img src=x>|*.c";

fn run(folder: &Path, format: &str) -> String {
    std::fs::write(folder.join(NAME), "int main(void) {}").unwrap();
    let arguments =
        ["--cc", "cc", NAME, NAME, "--threshold", "100000%", "--budget", "100", "--format", format];
    stdout(&mut bench(folder, &arguments))
}

#[test]
fn the_page_plots_both_sides_and_every_layout() {
    let folder = folder(&[]);
    let path = folder.path().join("page.html");
    std::fs::write(&path, run(folder.path(), "html")).unwrap();
    let Some(mut page) = Browser::open(&path) else { return };
    assert!(page.texts("h1")[0].starts_with("same: "));
    assert_eq!(page.texts("dd"), [NAME, NAME]);
    assert_eq!(page.eval("document.images.length + performance.getEntriesByType('resource').length"), 0);
    for (plot, least) in [(1, 2), (2, 4)] {
        let points = page.texts(&format!("figure:nth-child({plot}) circle title"));
        let count = |side| points.iter().filter(|point| point.starts_with(side)).count();
        assert!(count("old") >= least && count("new") >= least, "{points:?}");
    }
}

#[test]
fn markdown_keeps_names_as_text() {
    let markdown = run(folder(&[]).path(), "markdown");
    assert!(
        markdown.contains(&format!("Old: `{NAME}`")) && markdown.contains("| `over layouts` |"),
        "{markdown}"
    );
}
