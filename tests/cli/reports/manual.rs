//! Help, completions and the man page.

use crate::support::{cyclediff, stdout};

/// The help of a command and of all below it.
fn helps(words: &[&str]) -> Vec<(String, String)> {
    let help = stdout(cyclediff().args(words).arg("--help"));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let below: Vec<_> =
        names.filter(|name| *name != "help").flat_map(|name| helps(&[words, &[name]].concat())).collect();
    [vec![(words.join(" "), help)], below].concat()
}

#[test]
fn every_command_has_an_example_and_a_place_in_the_man_page() {
    let (helps, page) = (helps(&[]), stdout(cyclediff().arg("man")));
    assert!(helps.len() > 8 && page.contains(".TH cyclediff 1") && page.contains(r"fail\-over"));
    for (command, help) in helps {
        let examples = help.split_once("Example").map(|(_, examples)| examples).unwrap_or_default();
        assert!(examples.contains(&format!("cyclediff {command}")), "`{command}` has no example");
        assert!(
            command.is_empty() || page.contains(&format!("CYCLEDIFF {}\"", command.to_uppercase())),
            "{command}"
        );
    }
}

#[test]
fn every_shell_completes_options_and_commands() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = stdout(cyclediff().args(["completions", shell]));
        assert!(script.contains("fail-over") && script.contains("calibrate"), "{shell}");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn each_commands_first_example_works_in_the_repository() {
    // These take their time from the clock.
    const TIMED: [&str; 3] = ["why", "bench", "cpu calibrate"];
    if !crate::support::have(&["cc", "gcc", "clang-19", "opt-19"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(crate::support::project("examples"), folder.path().join("examples")).unwrap();
    for (command, help) in helps(&[]).iter().filter(|(command, _)| !TIMED.contains(&command.as_str())) {
        // Lines before the command's own prepare its input.
        let examples: Vec<_> = help.split_once("Example").unwrap().1.lines().skip(1).collect();
        let own = examples.iter().position(|line| line.contains(&format!("cyclediff {command}"))).unwrap();
        stdout(&mut super::recipes::shell(folder.path(), &examples[..=own].join("\n")));
    }
}
