//! The one grammar of compilers' flags: which words belong together, and what each flag is for.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// GCC, or any other compiler that takes its flags.
    Gcc,
    Clang,
    Rustc,
    /// LLVM's code generator, which takes IR.
    Llc,
}

/// Options of GCC and Clang whose value may be the next word.
#[rustfmt::skip]
const C_TAKE_A_VALUE: [&str; 61] = [
    "-o", "-x", "-D", "-U", "-I", "-L", "-l", "-B", "-F", "-J", "-T", "-e", "-u", "-z", "-MF", "-MT", "-MQ", "-MJ",
    "-Xclang", "-Xassembler", "-Xlinker", "-Xpreprocessor", "-Xflang", "-mllvm", "--param", "-target", "--target",
    "-arch", "-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter", "-iprefix",
    "-iwithprefix", "-iwithprefixbefore", "-isysroot", "-imultilib", "-ivfsoverlay", "-cxx-isystem", "--sysroot",
    "-resource-dir", "-gcc-toolchain", "--config", "-specs", "-wrapper", "-rpath", "-framework", "-aux-info",
    "-dumpdir", "-dumpbase", "-dumpbase-ext", "-module-dir", "-fintrinsic-modules-path", "--output",
    "-serialize-diagnostics", "--serialize-diagnostics", "-gen-cdb-fragment-path", "-dependency-file", "-dependency-dot",
];

#[rustfmt::skip]
const RUST_TAKE_A_VALUE: [&str; 33] = [
    "-o", "-C", "-Z", "-L", "-l", "-A", "-W", "-D", "-F", "--cfg", "--check-cfg", "--crate-type", "--crate-name",
    "--edition", "--emit", "--print", "--out-dir", "--target", "--extern", "--sysroot", "--error-format", "--json",
    "--color", "--cap-lints", "--remap-path-prefix", "--codegen", "--allow", "--warn", "--force-warn", "--deny",
    "--forbid", "--diagnostic-width", "--explain",
];

/// Options whose value may also follow without a gap.
const JOINED: [&str; 11] = ["-MF", "-B", "-o", "-x", "-D", "-U", "-I", "-L", "-l", "-J", "-C"];

/// The starts of the flags that only the link needs.
#[rustfmt::skip]
const FOR_THE_LINKER: [&str; 12] = [
    "-l", "-L", "-Wl,", "-Xlinker", "-fuse-ld=", "--ld-path=", "-static-lib", "-shared", "-rdynamic", "-rpath", "-no-pie",
    "-pie",
];

/// By extension.
#[rustfmt::skip]
const LANGUAGES: [(Language, &[&str]); 6] = [
    (Language::C, &["c", "i", "m"]),
    (Language::Cpp, &["cc", "cpp", "cxx", "c++", "cp", "C", "CPP", "ii", "mm", "cppm"]),
    (Language::Fortran, &["f", "for", "ftn", "f77", "f90", "f95", "f03", "f08", "F", "FOR", "FTN", "F77", "F90", "F95", "F03", "F08", "fpp"]),
    (Language::Rust, &["rs"]),
    (Language::Assembly, &["s", "S", "sx", "asm"]),
    (Language::Ir, &["ll", "bc"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Language {
    C,
    Cpp,
    Fortran,
    Rust,
    Assembly,
    Ir,
}

impl Language {
    pub fn of(source: &Path) -> Option<Language> {
        let extension = source.extension()?.to_str()?;
        LANGUAGES.iter().find(|(_, extensions)| extensions.contains(&extension)).map(|found| found.0)
    }
}

/// A flag with its value, such as `-O2` or `-mllvm -enable-misched`; or a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Flag(pub Vec<String>);

/// Groups the words that follow the name of a compiler.
pub fn parse(words: &[String], family: Family) -> Vec<Flag> {
    let take_a_value: &[&str] = if family == Family::Rustc { &RUST_TAKE_A_VALUE } else { &C_TAKE_A_VALUE };
    let mut flags: Vec<Flag> = Vec::new();
    for word in words {
        match flags.last_mut() {
            Some(Flag(last)) if last.len() == 1 && take_a_value.contains(&last[0].as_str()) => {
                last.push(word.clone());
            }
            _ => flags.push(Flag(vec![word.clone()])),
        }
    }
    flags
}

pub fn words(flags: impl IntoIterator<Item = Flag>) -> Vec<String> {
    flags.into_iter().flat_map(|flag| flag.0).collect()
}

impl Flag {
    pub fn first(&self) -> &str {
        &self.0[0]
    }

    /// Its value if it is `option`, spelled in any way: `-I x`, `-Ix`, `--emit x` or `--emit=x`.
    pub fn value(&self, option: &str) -> Option<&str> {
        match (self.first().strip_prefix(option)?, self.0.get(1)) {
            ("", value) => value.map(String::as_str),
            (joined, None) if JOINED.contains(&option) => Some(joined),
            (joined, None) => joined.strip_prefix('='),
            _ => None,
        }
    }

    /// The value of one of rustc's `-C NAME=VALUE`, which is empty if there is none.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let setting = self.value("-C").or(self.value("--codegen"))?;
        let (found, value) = setting.split_once('=').unwrap_or((setting, ""));
        (found.replace('_', "-") == name).then_some(value)
    }

    /// The file, if it is one and no option.
    pub fn file(&self) -> Option<&Path> {
        (!self.first().starts_with('-')).then(|| Path::new(self.first()))
    }

    /// Whether a C compiler needs it only to link.
    pub fn is_for_linker(&self) -> bool {
        match self.file() {
            Some(file) => Language::of(file).is_none(),
            None => FOR_THE_LINKER.iter().any(|start| self.first().starts_with(start)),
        }
    }

    /// The same flag with any relative path that it names made whole.
    pub fn anchored(&self) -> Flag {
        const TAKE_A_PATH: [&str; 9] =
            ["-I", "-L", "-B", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "--sysroot"];
        let last = self.0.last().map_or("", String::as_str);
        let names_a_file = ["profile", "plugin", "list", "specs", "config"]
            .iter()
            .any(|word| self.0.concat().contains(word));
        let value = TAKE_A_PATH.iter().find_map(|option| self.value(option)).or_else(|| match self.file() {
            Some(_) => Some(last),
            None => last
                .rsplit_once('=')
                .filter(|_| names_a_file && self.value("-D").is_none())
                .map(|parts| parts.1),
        });
        let whole = value.and_then(|value| Some((value, Path::new(value).canonicalize().ok()?)));
        let mut flag = self.clone();
        if let (Some((value, whole)), Some(word)) = (whole, flag.0.last_mut()) {
            word.replace_range(word.len() - value.len().., &whole.to_string_lossy());
        }
        flag
    }

    /// What it sets, whatever it sets it to.
    pub fn setting(&self) -> String {
        let text = self.0.concat().replace("--param=", "--param");
        let text = text.replace("-mllvm=", "-mllvm").replace("llvm-args=", "llvm-args");
        if text.starts_with("-O") {
            return "-O".into();
        }
        text.split('=').next().unwrap_or_default().replacen("-fno-", "-f", 1).replacen("-mno-", "-m", 1)
    }
}

impl From<String> for Flag {
    fn from(word: String) -> Self {
        Flag(vec![word])
    }
}

impl From<&str> for Flag {
    fn from(word: &str) -> Self {
        Flag(vec![word.into()])
    }
}

impl std::fmt::Display for Flag {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0.join(" "))
    }
}

/// Puts the words of each `@FILE` in its place. As for compilers, one that cannot be read is a plain word.
pub fn expand(words: &[String], family: Family) -> Vec<String> {
    expand_in(Path::new(""), words, family)
}

/// The same, for a command that runs in `folder`.
pub fn expand_in(folder: &Path, words: &[String], family: Family) -> Vec<String> {
    /// A file may name itself.
    const DEEPEST: usize = 8;
    let read = |word: &String| {
        let text = crate::text::read(&folder.join(word.strip_prefix('@')?)).ok()?;
        Some(match family {
            Family::Rustc => text.lines().map(String::from).collect(),
            _ => split_response(&text),
        })
    };
    let expand_once = |words: Vec<String>, _| {
        words.into_iter().flat_map(|word| read(&word).unwrap_or_else(|| vec![word])).collect()
    };
    (0..DEEPEST).fold(words.to_vec(), expand_once)
}

/// Unlike a shell, GCC and Clang know no comments, and let a backslash escape inside any quotes.
fn split_response(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => word.get_or_insert_default().extend(letters.next()),
            ('"' | '\'', None) => (quote, _) = (Some(letter), word.get_or_insert_default()),
            (_, Some(open)) if letter == open => quote = None,
            (_, None) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.into_iter().chain(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(text: &str, family: Family) -> Vec<Flag> {
        parse(&shell_words::split(text).unwrap(), family)
    }

    #[test]
    fn a_value_is_found_in_each_spelling() {
        for (text, option) in
            [("-I x", "-I"), ("-Ix", "-I"), ("--param=x", "--param"), ("--param x", "--param")]
        {
            assert_eq!(flags(text, Family::Gcc)[0].value(option), Some("x"), "{text}");
        }
        for text in ["-Copt-level=3", "-C opt_level=3", "--codegen=opt-level=3"] {
            assert_eq!(flags(text, Family::Rustc)[0].codegen("opt-level"), Some("3"), "{text}");
        }
    }

    #[test]
    fn the_family_decides_what_takes_a_value() {
        assert_eq!(flags("-C a.c", Family::Gcc).len(), 2);
        assert_eq!(flags("-C lto", Family::Rustc).len(), 1);
        assert!(!flags("-mllvm -loop-flag", Family::Clang)[0].is_for_linker());
    }

    #[test]
    fn response_files_nest_and_quote() {
        let folder = tempfile::tempdir().unwrap();
        let [outer, inner] = ["outer", "inner"].map(|name| folder.path().join(name));
        std::fs::write(&inner, "\u{feff}'-DA=1 2'\r\n-DB=\\\"x\\\" #y ''").unwrap();
        std::fs::write(&outer, format!("-O2 '@{}' @absent", inner.display())).unwrap();
        let words = expand(&[format!("@{}", outer.display())], Family::Gcc);
        assert_eq!(words, ["-O2", "-DA=1 2", "-DB=\"x\"", "#y", "", "@absent"]);
    }
}
