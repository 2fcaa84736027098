//! The paths of source files, as debug information gives them.

/// Joins paths and resolves `.` and `..`, without asking a file system that may not be the build's.
pub fn join(parts: &[impl AsRef<str>]) -> String {
    let is_windows = |part: &str| matches!(part.as_bytes(), [_, b':', b'/' | b'\\', ..] | [b'\\', b'\\', ..]);
    let is_absolute = |part: &str| part.starts_with('/') || is_windows(part);
    let parts = &parts[parts.iter().rposition(|part| is_absolute(part.as_ref())).unwrap_or(0)..];
    let (root, separators): (_, &[char]) = match parts.first().map_or("", AsRef::as_ref) {
        share if share.starts_with(r"\\") => ("//", &['/', '\\']),
        drive if is_windows(drive) => ("", &['/', '\\']),
        first => (if first.starts_with('/') { "/" } else { "" }, &['/']),
    };
    let mut names = Vec::new();
    for name in parts.iter().flat_map(|part| part.as_ref().split(separators)) {
        match name {
            "" | "." => {}
            ".." if names.pop_if(|last| *last != "..").is_some() || !root.is_empty() => {}
            _ => names.push(name),
        }
    }
    format!("{root}{}", names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn paths_are_joined_and_normalised() {
        assert_eq!(join(&["/build", "../src/.", "a.c"]), "/src/a.c");
        assert_eq!(join(&["/build", "/usr/bin/../include", "a.h"]), "/usr/include/a.h");
        assert_eq!(join(&[".", "../../src", "a.c"]), "../../src/a.c");
        assert_eq!(join(&["/", "..", "a.c"]), "/a.c");
        assert_eq!(join(&[r"C:\build", r"..\src", "a.c"]), "C:/src/a.c");
        assert_eq!(join(&[r"C:\build", r"\\host\src\a.c"]), "//host/src/a.c");
    }
}
