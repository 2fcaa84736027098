//! A compiler and its flags, split into words and never given to a shell.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::flags::{self, Family, Flag, Language};
use super::{outputs, process};

#[derive(Clone, Debug)]
pub struct CompileLine {
    /// The program, then its flags. Never empty.
    words: Vec<String>,
    /// What the compiler printed for `--version`.
    banner: OnceLock<String>,
    timeout: Option<Duration>,
    /// Where it runs, and with which more variables.
    folder: Option<PathBuf>,
    environment: Vec<(String, String)>,
}

/// Stored with its banner, so that whoever reads it need not run the compiler again.
impl Serialize for CompileLine {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.words, self.version().map_err(serde::ser::Error::custom)?).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CompileLine {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (words, banner): (_, String) = Deserialize::deserialize(deserializer)?;
        Ok(CompileLine {
            banner: banner.into(),
            ..CompileLine::new(words).map_err(serde::de::Error::custom)?
        })
    }
}

impl std::str::FromStr for CompileLine {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let words = CompileLine::split(text)?;
        let is_rustc = words.first().is_some_and(|program| program.contains("rustc"));
        CompileLine::new(flags::expand(&words, if is_rustc { Family::Rustc } else { Family::Gcc }))
    }
}

impl std::fmt::Display for CompileLine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        // `shell_words` would also quote the `=` of flags such as `-march=native`.
        let plain = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+,-./:=@_".contains(c))
        };
        let words =
            self.words.iter().map(|word| if plain(word) { word.into() } else { shell_words::quote(word) });
        out.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

impl CompileLine {
    pub fn new(words: Vec<String>) -> Result<Self> {
        ensure!(
            words.first().is_some_and(|program| !program.starts_with('-')),
            "a compile line starts with the compiler, as in 'cc -O2'"
        );
        Ok(CompileLine {
            words,
            banner: OnceLock::new(),
            timeout: None,
            folder: None,
            environment: Vec::new(),
        })
    }

    /// As a Unix shell would, but on Windows a backslash is part of a path unless a quote follows.
    pub fn split(text: &str) -> Result<Vec<String>> {
        const STAND_IN: &str = "\0";
        let text = if cfg!(windows) { &text.replace('\\', STAND_IN).replace("\0\"", "\\\"") } else { text };
        let words = shell_words::split(text).context("a quote is not closed")?;
        Ok(words.into_iter().map(|word| word.replace(STAND_IN, "\\")).collect())
    }

    /// The program, then its flags.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The compiler's name, after any wrapper.
    pub fn program(&self) -> &str {
        &self.words[self.program_at()]
    }

    fn program_at(&self) -> usize {
        let compiler = &self.words[..self.words.len() - self.flags().len()];
        compiler.iter().rposition(|word| !word.starts_with('+')).unwrap_or(0)
    }

    /// The same line with another compiler of the same vendor and version.
    pub fn with_program(&self, program: &str) -> Self {
        let mut line = self.clone();
        line.words[self.program_at()] = program.into();
        line
    }

    pub fn in_folder(self, folder: Option<PathBuf>, environment: Vec<(String, String)>) -> Self {
        CompileLine { folder, environment, ..self }
    }

    /// The same line with whole paths, so that it means the same in any folder.
    pub fn anchored(&self) -> Result<Self> {
        let mut line = self.with_flags(flags::words(self.parsed().iter().map(Flag::anchored)));
        for word in line.words[..=self.program_at()].iter_mut().filter(|word| word.contains('/')) {
            *word = std::path::absolute(&word)?.display().to_string();
        }
        Ok(line)
    }

    /// The same compiler with other flags in place of its own.
    pub fn with_flags(&self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        // A wrapper, as in `ccache gcc`, or a toolchain, as in `rustc +nightly`, is part of the compiler.
        let compiler = self.words.iter().take_while(|word| !word.starts_with('-')).cloned();
        CompileLine { words: compiler.chain(flags.into_iter().map(Into::into)).collect(), ..self.clone() }
    }

    /// The same line with more flags at its end.
    pub fn plus(&self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut line = self.clone();
        line.words.extend(flags.into_iter().map(Into::into));
        line
    }

    /// The same line, giving up on any compile that takes longer than `limit`.
    pub fn with_timeout(&self, limit: Duration) -> Self {
        CompileLine { timeout: Some(limit), ..self.clone() }
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    pub fn flags(&self) -> &[String] {
        &self.words[self.words.iter().take_while(|word| !word.starts_with('-')).count()..]
    }

    /// The line as a command, for the caller to add files to.
    pub fn command(&self) -> Command {
        let mut command = process::command(&self.words[0]);
        command.args(&self.words[1..]);
        command.envs(self.environment.iter().cloned());
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        outputs::VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command
    }

    /// What the compiler prints for `--version`. An error if it is not installed.
    pub fn version(&self) -> Result<&str> {
        if let Some(banner) = self.banner.get() {
            return Ok(banner);
        }
        let mut command = self.with_flags(["--version"]).command();
        let banner = process::run(&mut command, self.timeout)?.stdout.text()?;
        Ok(self.banner.get_or_init(|| banner))
    }

    /// Asks the compiler, because `cc` may be anything.
    pub fn family(&self) -> Result<Family> {
        let banner = self.version()?;
        Ok(if banner.starts_with("rustc ") {
            Family::Rustc
        } else if banner.contains("clang version") {
            Family::Clang
        } else if banner.contains("LLVM version") {
            Family::Llc
        } else {
            Family::Gcc
        })
    }

    /// The line without the flags that write files, which come along when it is copied from a build log.
    pub fn without_outputs(&self) -> Self {
        self.with_flags(flags::words(outputs::remove(self.parsed(), self.dialect())))
    }

    /// Each flag with its value.
    pub fn parsed(&self) -> Vec<Flag> {
        flags::parse(self.flags(), self.dialect())
    }

    /// A compiler that is missing gets its error when it is run.
    fn dialect(&self) -> Family {
        self.family().unwrap_or(Family::Gcc)
    }

    /// The line for `source`, with the files that its compiler writes unasked sent to `folder`.
    pub fn confined(&self, source: &Path, folder: &Path) -> Self {
        let is_fortran = Language::of(source) == Some(Language::Fortran);
        self.without_outputs().plus(is_fortran.then(|| format!("-J{}", folder.display())))
    }

    /// Whether its objects hold IR, and machine code comes only from the link.
    pub fn optimizes_at_link(&self) -> bool {
        if self.dialect() == Family::Rustc {
            let setting = self.parsed().iter().rev().find_map(|flag| flag.codegen("lto").map(String::from));
            return setting.is_some_and(|value| !matches!(&*value, "n" | "no" | "off" | "false"));
        }
        let is_on = |flag: &String| flag == "-flto" || flag.starts_with("-flto=");
        self.flags().iter().rfind(|flag| is_on(flag) || *flag == "-fno-lto").is_some_and(is_on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> CompileLine {
        text.parse().unwrap()
    }

    #[test]
    fn quotes_group_words_and_nothing_is_expanded() {
        let parsed = line(r#"cc "-DA=1 2" $HOME ;"#);
        assert_eq!(parsed.words(), ["cc", "-DA=1 2", "$HOME", ";"]);
        assert_eq!(line(&parsed.to_string()).words(), parsed.words());
    }

    #[test]
    fn a_line_needs_a_compiler() {
        for text in ["", "-O2", "cc 'open"] {
            assert!(text.parse::<CompileLine>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_wrapper_is_part_of_the_compiler() {
        assert_eq!(line("ccache gcc -c -lm").with_flags(["-O2"]).to_string(), "ccache gcc -O2");
    }

    #[test]
    fn the_last_word_on_lto_wins() {
        assert!(line("cc -fno-lto -flto=thin").optimizes_at_link());
        assert!(!line("cc -flto -fno-lto -flto-partition=one").optimizes_at_link());
    }
}
