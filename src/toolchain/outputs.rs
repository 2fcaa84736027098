//! Takes out of a compile line the flags that choose what is written, and where.
//!
//! They come along when a line is copied from a build log, and would overwrite that build's files. None
//! changes the code. A file that is written beside the object needs no entry, since the object is ours.

use super::Family;
use super::flags::{self, Flag};

/// The variables that have GCC or Clang write a file.
pub(super) const VARIABLES: [&str; 5] = [
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "CC_PRINT_OPTIONS_FILE",
    "CC_PRINT_HEADERS_FILE",
    "CC_PRINT_PROC_STAT_FILE",
];

/// The starts of a C or Fortran compiler's flags.
#[rustfmt::skip]
const OF_DRIVER: [&str; 36] = [
    "-M", "--output", "--dependencies", "--user-dependencies", "--write-dependencies", "--write-user-dependencies",
    "-save-temps", "--save-temps", "-save-stats", "--save-stats", "-dumpdir", "-dumpbase", "-aux-info", "-time=",
    "-fdump-", "-fopt-info", "-fdeps-", "-fprofile-note=", "-fcompare-debug", "-ftime-trace", "-fproc-stat-report",
    "-fsave-optimization-record", "-foptimization-record-", "-fdiagnostics-format=", "-fdiagnostics-add-output",
    "-fdiagnostics-set-output", "-serialize-diagnostics", "--serialize-diagnostics", "-gen-cdb-fragment-path",
    "-gen-reproducer", "-fcrash-diagnostics-dir", "-fmodule-output", "-fmodules-cache-path", "-fthin-link-bitcode",
    "-dependency-file", "-dependency-dot",
];

/// The starts of rustc's, with the value joined on.
#[rustfmt::skip]
const OF_RUSTC: [&str; 14] = [
    "--emit", "--out-dir", "--print", "--json", "--error-format", "-Cincremental", "-Cextra-filename", "-Csave-temps",
    "-Zself-profile", "-Zdump-", "-Ztemps-dir", "-Zremark-dir", "-Zsplit-dwarf-out-dir", "-Zmetrics-dir",
];

/// A program to which the compiler hands options on. Its options are listed without their dashes.
struct Tool {
    /// The starts of the flags that hold its options, parted by commas.
    lists: &'static [&'static str],
    /// The flag whose value is one option.
    single: &'static str,
    /// Their value is joined on by `=`, or is the next option.
    with_value: &'static [&'static str],
    /// The starts of others.
    others: &'static [&'static str],
}

#[rustfmt::skip]
const TOOLS: [Tool; 5] = [
    Tool { lists: &["-Wp,"], single: "-Xpreprocessor", with_value: &["MD", "MMD", "MF", "MT", "MQ"], others: &["M"] },
    Tool {
        lists: &["-Wa,"],
        single: "-Xassembler",
        with_value: &["MD", "o"],
        others: &["a=", "ac", "adh", "adl", "ag", "ah", "al=", "alh", "alm", "aln", "als", "am", "an", "as"],
    },
    Tool {
        lists: &["-Wl,", "-Clink-arg=-Wl,", "-Clink-args=-Wl,"],
        single: "-Xlinker",
        with_value: &[
            "Map", "o", "output", "dependency-file", "out-implib", "output-def", "reproduce", "print-symbol-counts",
            "print-symbol-order", "print-archive-stats", "why-extract", "time-trace-file", "opt-remarks-filename",
            "thinlto-cache-dir", "lto-obj-path",
        ],
        others: &[
            "save-temps", "time-trace", "stats=", "plugin-opt=save-temps", "plugin-opt=cache-dir", "plugin-opt=obj-path",
            "plugin-opt=stats-file", "plugin-opt=opt-remarks-filename",
        ],
    },
    Tool {
        lists: &[],
        single: "-Xclang",
        with_value: &["dependency-file", "dependency-dot", "header-include-file", "opt-record-file", "stats-file", "MT"],
        others: &[],
    },
    Tool {
        lists: &["-mllvm=", "-Cllvm-args="],
        single: "-mllvm",
        with_value: &["info-output-file", "pass-remarks-output", "ir-dump-directory", "lto-pass-remarks-output"],
        others: &[],
    },
];

pub fn remove(flags: Vec<Flag>, family: Family) -> Vec<Flag> {
    let mut awaits_value = [false; TOOLS.len()];
    let keep = |flag: Flag| {
        if is_output(&flag, family) {
            return None;
        }
        // Fortran writes modules there, and also looks there for those of other sources.
        if let Some(folder) = flag.value("-J").or(flag.value("-module-dir")) {
            return Some(Flag(vec![format!("-I{folder}")]));
        }
        TOOLS.iter().zip(&mut awaits_value).try_fold(flag, |flag, (tool, awaits)| tool.filter(flag, awaits))
    };
    flags.into_iter().filter_map(keep).collect()
}

fn is_output(flag: &Flag, family: Family) -> bool {
    let starts: &[&str] = if family == Family::Rustc { &OF_RUSTC } else { &OF_DRIVER };
    // `llc` has many options that start with `-o`.
    let names_output = flag.first() == "-o" || family != Family::Llc && flag.value("-o").is_some();
    let text = flag.0.concat();
    names_output || matches!(&*text, "-c" | "-S" | "-E") || starts.iter().any(|start| text.starts_with(start))
}

impl Tool {
    /// The flag without this tool's outputs, if anything is left. A value may come in a later flag.
    fn filter(&self, flag: Flag, awaits_value: &mut bool) -> Option<Flag> {
        let mut keeps = |option: &str| {
            if std::mem::take(awaits_value) {
                return false;
            }
            let bare = option.trim_start_matches('-');
            let name = bare.split('=').next().unwrap_or_default();
            let is_option = bare != option;
            let has_value = is_option && self.with_value.contains(&name);
            *awaits_value = has_value && name == bare;
            !(has_value || is_option && self.others.iter().any(|start| bare.starts_with(start)))
        };
        if let [first, option] = &flag.0[..]
            && first == self.single
        {
            return keeps(option).then_some(flag);
        }
        let text = flag.0.concat();
        let Some(list) = self.lists.iter().find(|list| text.starts_with(**list)) else { return Some(flag) };
        let written: Vec<_> = text[list.len()..].split(',').map(String::from).collect();
        let options = flags::expand(&written, Family::Gcc);
        let kept: Vec<_> = options.iter().map(String::as_str).filter(|option| keeps(option)).collect();
        if kept.len() == options.len() {
            return Some(flag);
        }
        (!kept.is_empty()).then(|| Flag(vec![format!("{list}{}", kept.join(","))]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(text: &str, family: Family) -> String {
        flags::words(remove(flags::parse(&shell_words::split(text).unwrap(), family), family)).join(" ")
    }

    #[test]
    fn outputs_go_in_every_spelling_and_the_rest_stays() {
        for (line, left) in [
            ("-c -march=x -o a.o -lm -ob.o", "-march=x -lm"),
            ("-MD -MFk.d -MT k.o -MJ k.json -O2", "-O2"),
            ("-Wp,-MD,k.d,-D_FORTIFY_SOURCE=2 -Wp,-MMD,j.d", "-Wp,-D_FORTIFY_SOURCE=2"),
            ("-Wl,-Map=k.map -Wl,--gc-sections,-Map,k.map,-O1", "-Wl,--gc-sections,-O1"),
            ("-Wl,-Map -Wl,k.map -Xlinker --Map -Xlinker j.map -Wl,-soname,o", "-Wl,-soname,o"),
            ("-Wa,-adhln=k.lst,--noexecstack -Wa,--alternate", "-Wa,--noexecstack -Wa,--alternate"),
            ("-Xclang -dependency-file -Xclang k.d -mllvm -opt-bisect-limit=1", "-mllvm -opt-bisect-limit=1"),
            ("-J modules -save-temps=cwd -fopt-info-vec=v.txt", "-Imodules"),
        ] {
            assert_eq!(cleaned(line, Family::Gcc), left);
        }
        let line = "--emit=dep-info,link --out-dir t -C incremental=i -C link-arg=-Wl,-Map=m -C lto";
        assert_eq!(cleaned(line, Family::Rustc), "-C lto");
        assert_eq!(cleaned("-optimize-regalloc -o x", Family::Llc), "-optimize-regalloc");
    }
}
