//! Archives, and text as other systems save it.

use super::{SUM, built};
use crate::support::{both, stdout};

#[test]
fn a_thin_archive_may_hold_archives() {
    let folder = built();
    folder.write("other.c", SUM.replace("sum", "other"));
    folder.shell("cc -O1 -g -c other.c; ar rc lib.a sum.o other.o; mkdir sub; ar rcT sub/thin.a lib.a");
    let csv = |path: &str| both(&mut folder.run(&format!("loops --format csv {path}")), 0);
    assert_eq!(csv("sub/thin.a"), csv("lib.a"));
    assert_eq!(csv("lib.a")[0].lines().count(), 3);
}

#[test]
fn an_archive_cut_anywhere_is_reported() {
    let folder = built();
    folder.write("other.c", SUM.replace("sum", "other"));
    folder.shell("cc -O1 -g -c other.c; ar rc plain.a sum.o other.o; ar rcT thin.a sum.o other.o");
    let member = folder.path("other.o").metadata().unwrap().len().next_multiple_of(2) as usize;
    for (name, lost) in [("plain.a", 10), ("plain.a", member + 30), ("plain.a", member + 60), ("thin.a", 60)]
    {
        let whole = std::fs::read(folder.path(name)).unwrap();
        folder.write("cut.a", &whole[..whole.len() - lost]);
        let [out, err] = both(&mut folder.run("loops cut.a"), 0);
        assert!(out.contains("sum.c:1") && err.contains("truncated"), "{name} less {lost}: {out}{err}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_text_file_may_be_utf_16_or_have_a_stray_byte() {
    let folder = built();
    folder.shell("cc -O2 -g -S sum.c");
    let files = [
        ("model.toml", "format = 1\nbase = \"znver3\"\n".to_string()),
        ("cyclediff.toml", "cpu = \"model.toml\"\n".into()),
        ("sum.s", folder.read("sum.s")),
    ];
    let report = |encode: fn(&str) -> Vec<u8>| {
        files.iter().for_each(|(name, text)| folder.write(name, encode(text)));
        stdout(&mut folder.run("loops sum.s"))
    };
    let plain = report(|text| text.into());
    assert!(plain.contains("model.toml") && plain.contains("sum.c:1"), "{plain}");
    assert_eq!(report(|text| [text.as_bytes(), b"# caf\xe9\n"].concat()), plain);
    let utf_16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    assert_eq!(report(utf_16), plain);
}
