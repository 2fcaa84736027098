//! Findings for code scanning.

use serde_json::json;

use crate::support::{Folder, have, json};

#[test]
fn a_finding_lies_on_its_line_below_the_current_folder_and_names_stay_text() {
    if !have(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    folder.write(
        "my src/a#1.c",
        "int sum(int *a, int n) {\n int s = 0;\n for (int i = 0; i < n; i++) s += a[i];\n return s;\n}",
    );
    folder.write("cyclediff.toml", "[[accept]]\nfunction = \"sum\"\nreason = \"known\"");
    let mut command = folder.run("--cpu znver4 --format sarif");
    let log = json(command.args(["--old", "gcc-12 -O3", "--new", "gcc-12 -O1", "my src/a#1.c"]));
    let run = &log["runs"][0];
    let [result] = &run["results"].as_array().unwrap()[..] else { panic!("{log:#}") };
    let place = json!({"artifactLocation": {"uri": "my%20src/a%231.c", "uriBaseId": "%SRCROOT%"}, "region": {"startLine": 3}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "slower-loop"
    );
    assert!(result["message"]["text"].as_str().unwrap().contains("vectorization lost"));
    assert_eq!(result["suppressions"][0]["justification"], "known");
}
