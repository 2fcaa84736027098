//! Markup that the page unpacks when it needs it. Rows and disassembly are most of a page, and shrink to a tenth.

use std::io::Write;

use base64::Engine;

use super::element::{Element, element};

pub fn pack(markup: impl Iterator<Item = String>) -> Element {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    let packed = packer.write_all(markup.collect::<String>().as_bytes()).and_then(|()| packer.finish());
    let text = base64::prelude::BASE64_STANDARD.encode(packed.expect("writing to memory cannot fail"));
    element("script").attr("type", "text/plain").text(&text)
}
